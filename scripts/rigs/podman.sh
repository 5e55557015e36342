# shellcheck shell=bash disable=SC2034 # scripts/rig reads these variables
# Podman's API on $RUN/api.sock, with the images localhost/busybox:1 and localhost/debian:1.

packages=(podman netavark aardvark-dns slirp4netns runc docker.io busybox-static mmdebstrap iptables)
export DOCKER_HOST=unix://$RUN/api.sock DOCKER_CONFIG=$RUN/client
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY

rig_prepare() {
  make_busybox_root
  make_debian_root
}

rig_run() {
  make_system_private
  mount -t tmpfs tmpfs /dev/shm
  cat >containers.conf <<EOF
[containers]
# Podman's defaults are above what root may set when it lacks CAP_SYS_RESOURCE.
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
[network]
network_backend = "netavark"
network_config_dir = "$RUN/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
EOF
  export CONTAINERS_CONF=$RUN/containers.conf
  local podman=(podman --root "$RUN/storage" --runroot /run/podman-root --tmpdir /run/podman-tmp
    --storage-driver overlay)
  import_images "${podman[@]}"
  serve "${podman[@]}" system service --time 0 "$DOCKER_HOST"
}

rig_ready() {
  answers_ping
}

# Podman has no setting for a default cgroup parent, so its containers' cgroups lie outside the rig's.
rig_clean() {
  local container
  for container in "$RUN"/storage/overlay-containers/*/; do
    await 20 remove_cgroup "libpod_parent/libpod-$(basename "$container")"
  done
}
