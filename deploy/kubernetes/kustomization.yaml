# A base. Your overlay names the image and gives the secrets; see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [foldry.yaml, valkey.yaml]
labels:
  - pairs: {app.kubernetes.io/part-of: foldry}
secretGenerator:
  # Empty, so that nothing starts with a secret that everyone knows.
  - name: foldry
    literals: [tokens=, redis-password=]
    # Under a fixed name, changed tokens reach the pods that run, and replace none.
    options: {disableNameSuffixHash: true}
