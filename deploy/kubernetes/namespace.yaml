apiVersion: v1
kind: Namespace
metadata:
  name: pinward
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# It has no rights in the cluster. Its token is what Pinward shows to Vault.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pinward
