# shellcheck shell=bash disable=SC2034 # scripts/rig and the rigs read these variables
# What a rig is made of. To add one, drop in NAME.sh, which sets the variables and redefines the functions of the first
# section. It is sourced with these set, and what it exports also reaches `scripts/rig in NAME COMMAND`:
#
#   RUN       the rig's own directory, new at each start
#   CGROUP    the name of its cgroup
#   TOOLS     where its conda-forge packages are; $TOOLS/bin is on the PATH
#   SCRIPTS   the scripts directory

# shellcheck source=scripts/lib.sh
. "$SCRIPTS/lib.sh"

# From Debian, and from conda-forge.
packages=()
conda_packages=()
ready_seconds=90
# With yes, scripts/test does not start the rig.
on_request_only=no
# Runs on the machine, before the namespaces are made.
rig_prepare() { :; }
# Runs inside the namespaces, in $RUN, with its output in rig.log. The rig ends when it returns.
rig_run() { fail "this rig defines no rig_run"; }
# Runs on the machine, and succeeds once the rig answers.
rig_ready() { false; }
# Runs on the machine, once, after the rig is ready.
rig_populate() { :; }
# Runs on the machine after the rig has ended, to remove what it left outside $RUN and its cgroup.
rig_clean() { :; }

# What the rigs can use.

RIG_DIR=$(realpath -m "${MIKAN_RIG_DIR:-/tmp/mikan-rigs}")
export MIKAN_RIG_DIR=$RIG_DIR
common_packages=(catatonit curl iproute2 procps util-linux)

# Inside: runs the rig's server, and again whenever `scripts/rig restart` ends it.
serve() {
  while :; do
    "$@" &
    echo $! >"$RUN/server.pid"
    wait $! || sleep 0.2
  done
}

# Inside: gives the rig its own /run, /var/lib and /var/log, and makes the machine-wide tunables read-only.
make_system_private() {
  local name
  mount -t tmpfs tmpfs /run
  for name in lib log; do
    mkdir -p "$RUN/var-$name"
    mount --bind "$RUN/var-$name" "/var/$name"
  done
  for name in vm kernel fs; do
    mount --bind -o ro "/proc/sys/$name" "/proc/sys/$name"
  done
}

# Makes the small test image's root file system in $RUN/busybox. Needs busybox-static.
make_busybox_root() {
  local root=$RUN/busybox applet
  mkdir -p "$root"/{bin,etc,root,tmp}
  chmod 1777 "$root/tmp"
  cp /bin/busybox "$root/bin/"
  for applet in $(/bin/busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$root/bin/$applet"
  done
  echo 'root:x:0:0:root:/root:/bin/sh' >"$root/etc/passwd"
  echo 'root:x:0:' >"$root/etc/group"
}

# Makes a minimal Debian in the archive $DEBIAN_ROOT, once, from the mirror that apt uses. Needs mmdebstrap.
DEBIAN_ROOT=$CACHE_DIR/debian-root.tar
make_debian_root() {
  [[ -e $DEBIAN_ROOT ]] || locked debian-root bootstrap_debian "$DEBIAN_ROOT"
}

# Prints the mirror that this machine's apt uses.
debian_mirror() {
  # shellcheck disable=SC2016 # apt's own syntax
  apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p
}

# bootstrap_debian ARCHIVE [OPTION OF MMDEBSTRAP...]
bootstrap_debian() {
  local archive=$1 release mirror
  [[ ! -e $archive ]] || return 0
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mirror=$(debian_mirror)
  echo "Making a Debian root file system in $archive." >&2
  TMPDIR=$CACHE_DIR unshare --mount mmdebstrap --quiet --mode=root --variant=minbase --format=tar "${@:2}" \
    "$release" "$archive.part" ${mirror:+"$mirror"}
  mv "$archive.part" "$archive"
}

# import_images ENGINE...: makes localhost/busybox:1 and localhost/debian:1 with this Docker or Podman command.
import_images() {
  tar -C "$RUN/busybox" -cf "$RUN/busybox.tar" .
  "$@" import --change 'CMD ["/bin/sh"]' "$RUN/busybox.tar" localhost/busybox:1 >/dev/null
  "$@" import --change 'CMD ["/bin/sh"]' "$DEBIAN_ROOT" localhost/debian:1 >/dev/null
}

answers_ping() {
  curl -sf --max-time 5 --unix-socket "$RUN/api.sock" http://localhost/_ping
}

# A rig's containers go below its cgroup, which keeps a runaway test from taking the machine's memory.
make_cgroup() {
  local root=/sys/fs/cgroup hierarchy name
  if [[ -e $root/cgroup.controllers ]]; then
    mkdir -p "$root/$CGROUP"
    [[ ! -e $root/$CGROUP/memory.max ]] || echo 8G >"$root/$CGROUP/memory.max"
    return
  fi
  for hierarchy in "$root"/*/; do
    mkdir -p "$hierarchy$CGROUP"
  done
  for name in cpus mems; do
    cat "$root/cpuset/cpuset.$name" >"$root/cpuset/$CGROUP/cpuset.$name"
  done
  echo 8G >"$root/memory/$CGROUP/memory.limit_in_bytes"
}

remove_cgroup() {
  local group
  for group in /sys/fs/cgroup/"$1" /sys/fs/cgroup/*/"$1"; do
    [[ ! -d $group ]] || find "$group" -depth -type d -exec rmdir {} + || return 1
  done
}
