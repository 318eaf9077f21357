package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const vaultConfig = `
disable_mlock = true
log_level     = "error"
api_addr      = "http://%[1]s"
cluster_addr  = "http://%[2]s"

listener "tcp" {
  address         = %[1]q
  cluster_address = %[2]q
  tls_disable     = true
}

storage "raft" {
  path                   = %[3]q
  node_id                = "bench"
  performance_multiplier = 1
}
`

// vault is one unsealed node on Raft, reached with the root token.
type vault struct{ root endpoint }

func startVault(b *testing.B) vault {
	dir, address := b.TempDir(), freeAddress(b)
	config := filepath.Join(dir, "vault.hcl")
	must(b, os.WriteFile(config, fmt.Appendf(nil, vaultConfig, address, freeAddress(b), dir), 0o600))
	node := startDaemon(b, command(nil, "vault", "server", "-config", config))

	root := endpoint{url: "http://" + address + "/v1"}
	node.await(b, func() error { return root.get("/sys/init", nil) })
	var keys struct {
		Keys      []string `json:"keys"`
		RootToken string   `json:"root_token"`
	}
	must(b, root.post("/sys/init", `{"secret_shares":1,"secret_threshold":1}`, &keys))
	must(b, root.post("/sys/unseal", fmt.Sprintf(`{"key":%q}`, keys.Keys[0]), nil))
	root.token = keys.RootToken
	node.await(b, func() error { return root.get("/sys/mounts", nil) })
	return vault{root}
}

// mount is a KV mount, reached with a token that holds only the shipped policy.
type mount struct {
	endpoint
	// env points the pinward command at the mount.
	env []string
}

func (v vault) mount(b *testing.B, name string) mount {
	env := func(token string) []string {
		return []string{"VAULT_ADDR=" + strings.TrimSuffix(v.root.url, "/v1"), "VAULT_TOKEN=" + token}
	}
	output(b, command(env(v.root.token), *program, "vault", "setup", "--vault-mount", name))
	var created struct {
		Auth struct {
			Token string `json:"client_token"`
		} `json:"auth"`
	}
	must(b, v.root.post("/auth/token/create", fmt.Sprintf(`{"policies":[%q],"no_default_policy":true}`, name), &created))
	return mount{
		endpoint{v.root.url + "/" + name, created.Auth.Token},
		append(env(created.Auth.Token), "PINWARD_SECRET_STORE=vault", "PINWARD_VAULT_MOUNT="+name),
	}
}

// read takes n's PIN straight from Vault.
func (m mount) read(n number) error {
	var secret struct {
		Data struct {
			Data struct {
				PIN string `json:"pin"`
			} `json:"data"`
		} `json:"data"`
	}
	if err := m.get(n.secretPath(), &secret); err != nil {
		return err
	}
	return n.check(secret.Data.Data.PIN)
}
