# What a Pinward server may do in Vault. `pinward vault setup` installs it.
#
# Nothing here can overwrite, delete or destroy a PIN, a Meta token or a signing
# key, or change the metadata that would make Vault expire one. Never add
# sys/audit-hash: with it, Vault's own audit log gives away every six-digit PIN.

# Written once.
path "pinward/data/numbers/+/pins/+" {
  capabilities = ["create", "read"]
}

path "pinward/data/credentials/+" {
  capabilities = ["create", "read"]
}

path "pinward/data/recoveries/+" {
  capabilities = ["create", "read"]
}

path "pinward/data/identity" {
  capabilities = ["create", "read"]
}

# Replaced as things change. None holds a secret.
path "pinward/data/numbers/+/custody" {
  capabilities = ["create", "read", "update"]
}

path "pinward/data/checkpoint" {
  capabilities = ["create", "read", "update"]
}

path "pinward/data/leavers/+" {
  capabilities = ["create", "read", "update"]
}

# Finding every record without the database.
path "pinward/metadata/credentials" {
  capabilities = ["list"]
}

path "pinward/metadata/recoveries" {
  capabilities = ["list"]
}

path "pinward/metadata/leavers" {
  capabilities = ["list"]
}

path "pinward/metadata/numbers" {
  capabilities = ["list"]
}

path "pinward/metadata/numbers/+/pins" {
  capabilities = ["list"]
}

# Checking that the mount does not expire what it stores.
path "pinward/config" {
  capabilities = ["read"]
}

# Keeping the token alive, also when it lacks Vault's default policy.
path "auth/token/lookup-self" {
  capabilities = ["read"]
}

path "auth/token/renew-self" {
  capabilities = ["update"]
}

# Letting `pinward doctor` see what the token may do.
path "sys/capabilities-self" {
  capabilities = ["update"]
}
