# shellcheck shell=bash
# Shared by scripts/bench and scripts/soak: builds the product and the measuring code, and gives them private rigs.
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
cd "$ROOT" || exit

prepare_to_measure() {
  is_debian_root || fail "this starts private engines, which needs root on Debian."
  use_jdk
  ./mikan --version >/dev/null
  product=$(realpath target/builds/current)
  maven -q -Pquick --projects mikan-bench --also-make compile >&2
  # Under /tmp, because a socket's path must be short.
  work=$(mktemp -d /tmp/mikan-measure.XXXXXX)
  # A copy, so that a build does not change the classes under a long run.
  cp -r mikan-bench/target/classes "$work/classes"
  export MIKAN_RIG_DIR=$work/rigs DOCKER_HOST=unix://$work/rigs/docker/api.sock DOCKER_CONFIG=$work/rigs/docker/client
  trap 'stop_rigs; rm -rf "$work"' EXIT
  trap 'exit 130' INT TERM
}

stop_rigs() {
  local rig
  for rig in "$MIKAN_RIG_DIR"/*/; do
    [[ ! -d $rig ]] || scripts/rig stop "$(basename "$rig")"
  done
}

# measure CLASS ARGUMENT...: runs a class of mikan-bench, with the product's libraries and a heap of 128 MB.
measure() {
  LC_ALL=C.UTF-8 "$JAVA_HOME/bin/java" -Xmx128m -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED \
    -Dmikan.project="$ROOT" -Dmikan.product="$product" -Dmikan.scratch="$work" \
    -cp "$work/classes:$product/lib/*" "dev.mikan.bench.$1" "${@:2}"
}
