package policies

import _ "embed"

//go:embed vault.hcl
var vaultPolicy string

// Vault returns the Vault policy, in HCL, that a Pinward server needs on the
// mount "pinward". It cannot overwrite or delete a PIN.
func Vault() string { return vaultPolicy }
