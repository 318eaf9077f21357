package policies

import (
	_ "embed"
	"strings"
)

//go:embed vault.hcl
var vaultPolicy string

// Vault returns the Vault policy, in HCL, that a Pinward server needs on a
// mount. It cannot overwrite or delete a PIN.
func Vault(mount string) string { return strings.ReplaceAll(vaultPolicy, `"pinward/`, `"`+mount+"/") }
