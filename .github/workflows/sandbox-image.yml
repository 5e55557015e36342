# Publishes the tools image to this repository's owner on GitHub's container registry:
#   a release       :tools, :VERSION and :latest
#   a pre-release   :tools, :VERSION and :beta
#   a push to main  :edge
name: Sandbox image

on:
  push:
    branches: [main]
  release:
    types: [published]

permissions:
  contents: read
  packages: write

concurrency:
  group: sandbox-image-${{ github.ref }}

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - id: image
        uses: docker/metadata-action@v5
        with:
          images: ghcr.io/${{ github.repository_owner }}/mikan-sandbox
          flavor: latest=false
          tags: |
            type=edge,branch=main,enable=${{ github.event_name == 'push' }}
            type=semver,pattern={{version}},enable=${{ github.event_name == 'release' }}
            type=raw,value=tools,enable=${{ github.event_name == 'release' }}
            type=raw,value=${{ github.event.release.prerelease && 'beta' || 'latest' }},enable=${{ github.event_name == 'release' }}
      - uses: docker/build-push-action@v6
        with:
          context: docker
          file: docker/mikan-sandbox.Dockerfile
          platforms: linux/amd64,linux/arm64
          pull: true
          push: true
          tags: ${{ steps.image.outputs.tags }}
          labels: ${{ steps.image.outputs.labels }}
