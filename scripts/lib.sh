# shellcheck shell=bash
# Shared by the development scripts.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# Holds what is slow to make, for all checkouts.
CACHE_DIR=${MIKAN_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mikan-tests}

fail() {
  echo "mikan: $*" >&2
  exit 1
}

# await SECONDS COMMAND...: tries the command until it succeeds.
await() {
  local end=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS >= end)); then
      echo "Timed out waiting for: $*" >&2
      return 1
    fi
    sleep 0.1
  done
}

# locked NAME COMMAND...: runs the command while no other script holds the lock NAME.
locked() {
  local directory=${LOCK_DIR:-$CACHE_DIR}
  mkdir -p "$directory"
  (
    # macOS has perl, but no flock.
    if command -v flock >/dev/null; then flock 9; else perl -e 'flock STDIN, 2' <&9; fi
    "${@:2}" 9>&-
  ) 9>"$directory/$1.lock"
}

# Points JAVA_HOME at a JDK 21 or newer, and makes sure that there is a Maven.
use_jdk() {
  # shellcheck source=mikan-app/src/main/dist/libexec/find-java.sh
  . "$ROOT/mikan-app/src/main/dist/libexec/find-java.sh"
  find_java javac || fail "no JDK 21 or newer was found. Install one, or point JAVA_HOME at it."
  command -v mvn >/dev/null || fail "Maven was not found. Install it, as with: apt install maven, or brew install maven"
  export JAVA_HOME=$java_home
}

# Maven, tuned for a short run and without the warnings that its own libraries draw from a new JDK. Call use_jdk first.
maven() {
  local options='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED'
  ((java_major < 23)) || options+=' --sun-misc-unsafe-memory-access=allow'
  MAVEN_OPTS="$options ${MAVEN_OPTS:-}" mvn --batch-mode --no-transfer-progress -Dstyle.color=never "$@"
}

# Ends a check of scripts/checks as skipped, with the reason.
skip() {
  echo "$*"
  exit 77
}

is_debian_root() {
  ((EUID == 0)) && grep -qx 'ID=debian' /etc/os-release 2>/dev/null
}

# Installs those of the packages that are missing, and says so.
install_debian_packages() {
  local package missing=()
  for package; do
    # shellcheck disable=SC2016 # dpkg's own syntax
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  is_debian_root || fail "these Debian packages are needed: ${missing[*]}"
  echo "Installing with apt: ${missing[*]}" >&2
  locked apt apt_install "${missing[@]}"
}

apt_install() {
  local log=$CACHE_DIR/apt.log apt=(apt-get -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
  # Nothing here is worth an fsync for each file, and one unreachable source should not stop the others.
  "${apt[@]}" update >"$log" 2>&1 || true
  DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y --no-install-recommends \
    -o Dpkg::Options::=--force-unsafe-io -o Dpkg::Options::=--force-confold "$@" >>"$log" 2>&1 || {
    tail -n 20 "$log" >&2
    fail "apt could not install: $*"
  }
}

# install_conda_packages DIRECTORY PACKAGE...: makes sure that DIRECTORY/bin has these programs from conda-forge.
install_conda_packages() {
  locked conda conda_install "$@"
}

conda_install() {
  local prefix=$1
  shift
  [[ $(cat "$prefix/packages" 2>/dev/null) != "$*" ]] || return 0
  command -v micromamba >/dev/null || fail "micromamba is needed to install from conda-forge: $*"
  echo "Installing from conda-forge into $prefix: $*" >&2
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || fail "micromamba could not install: $*"
  echo "$*" >"$prefix/packages"
}

# unpack_build DIRECTORY: unpacks this checkout's archive for a check, and sets the variables to run it with.
unpack_build() {
  mkdir -p "$1"
  tar -C "$1" --strip-components=1 -xzf "$ROOT"/mikan-app/target/mikan-*.tar.gz
  # These runs are too short to gain from the optimising compiler, or from a class archive made in the background.
  export MIKAN_JAVA_OPTS=-XX:TieredStopAtLevel=1 MIKAN_CACHE_DIR=/dev/null/cache
  unset MIKAN_API_TOKEN
}

E2B_TESTS=$ROOT/mikan-app/src/test/e2b-sdk

# E2B's SDK needs Node 22.19 or newer. This puts the one that install_node_packages fetched first on the PATH, if there is one.
use_new_node() {
  PATH=$CACHE_DIR/node/bin:$PATH
  node -e 'process.exit(process.versions.node.localeCompare("22.19", "en", { numeric: true }) < 0 ? 1 : 0)' 2>/dev/null
}

install_e2b_sdk() {
  install_node_packages "$E2B_TESTS"
}

# install_node_packages DIRECTORY: installs what its lock file names, and a new Node if need be.
install_node_packages() {
  use_new_node || install_conda_packages "$CACHE_DIR/node" nodejs=22
  hash -r
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
}

# expect WHAT WANTED FOUND: fails a check unless the two are equal.
expect() {
  [[ $2 == "$3" ]] || fail "$1: expected '$2', but found '$3'"
}

# Prints the address of the container engine that a check may use, and fails if there is none.
test_engine() {
  if [[ -n ${MIKAN_TEST_DOCKER_HOST:-} ]]; then
    echo "$MIKAN_TEST_DOCKER_HOST"
  else
    "$ROOT/scripts/rig" in docker printenv DOCKER_HOST 2>/dev/null
  fi
}
