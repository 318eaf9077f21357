apiVersion: apps/v1
kind: Deployment
metadata:
  name: pinward
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: pinward
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pinward
    spec:
      serviceAccountName: pinward
      # The Service's variables would begin with PINWARD_, as the settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pinward
      containers:
        - name: pinward
          image: pinward
          args: [serve, --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key]
          # Storage is set by variables, so that token issue finds it too.
          env:
            - {name: PINWARD_SECRET_STORE, value: vault}
            - {name: PINWARD_VAULT_AUTH, value: kubernetes}
            - {name: PINWARD_VAULT_ROLE, value: pinward}
            - name: PINWARD_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: pinward-database, key: url}
          envFrom:
            - configMapRef: {name: pinward}
          ports:
            - {name: https, containerPort: 8470}
          # Migrations run before the server answers.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 5
            failureThreshold: 60
          # Not /readyz: a restart does not unseal Vault.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          lifecycle:
            # Time for the Service to stop sending requests.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: pinward-tls, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pinward
spec:
  maxUnavailable: 1
  # With Vault sealed no pod is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pinward
