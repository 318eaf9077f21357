apiVersion: v1
kind: Service
metadata:
  name: pinward
spec:
  selector:
    app.kubernetes.io/name: pinward
  ports:
    - {name: https, port: 443, targetPort: https, appProtocol: https}
