# The Vault of compose.yaml: one node on Raft, which fsyncs what it stores.
storage "raft" {
  path    = "/vault/file"
  node_id = "vault"
}

# No port is published, and only Pinward shares its network.
listener "tcp" {
  address     = "0.0.0.0:8200"
  tls_disable = true
}

api_addr     = "http://vault:8200"
cluster_addr = "https://vault:8201"

# Raft maps its file into memory, and mlock would pin all of it. Turn swap off.
disable_mlock = true
