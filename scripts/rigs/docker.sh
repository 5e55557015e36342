# shellcheck shell=bash disable=SC2034 # scripts/rig reads these variables
# Docker on $RUN/api.sock, with the images localhost/busybox:1 and localhost/debian:1. The engine reaches two empty
# registries: 127.0.0.1:5000 is open, and 127.0.0.1:5001 takes the user mikan and the password in registry-password.

packages=(docker.io docker-registry busybox-static mmdebstrap iptables openssl socat)
export DOCKER_HOST=unix://$RUN/api.sock DOCKER_CONFIG=$RUN/client
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY

rig_prepare() {
  make_busybox_root
  make_debian_root
}

# start_registry NAME PORT [MORE CONFIGURATION]
start_registry() {
  cat >"$1.yml" <<EOF
version: 0.1
log: {level: warn}
storage: {filesystem: {rootdirectory: "$RUN/$1"}}
http: {addr: "127.0.0.1:$2"}
${3:-}
EOF
  docker-registry serve "$1.yml" >"$1.log" 2>&1 &
  await 60 curl -s "http://127.0.0.1:$2/"
}

rig_run() {
  make_system_private
  od -An -N12 -tx1 /dev/urandom | tr -d ' \n' >registry-password
  perl -ne 'print "mikan:", crypt($_, q($2b$04$).("." x 22)), "\n"' registry-password >htpasswd
  start_registry registry 5000
  start_registry private-registry 5001 "auth: {htpasswd: {realm: rig, path: \"$RUN/htpasswd\"}}"
  # Docker 20.10 would write its key to /etc/docker; later releases have no key, and refuse the setting.
  case $(dockerd --version) in
    *' 20.'*) echo "{\"deprecated-key-path\": \"$RUN/key.json\"}" ;;
    *) echo '{}' ;;
  esac >daemon.json
  serve dockerd --config-file daemon.json --data-root "$RUN/data" --host "$DOCKER_HOST" \
    --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$CGROUP"
}

rig_ready() {
  answers_ping
}

rig_populate() {
  import_images docker
}
