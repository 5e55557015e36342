# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - role.yaml
  - server.yaml
images:
  # Build the Dockerfile beside this file, push the image, and name it here.
  - name: mikan
    newName: localhost/mikan
    newTag: 0.2.0
