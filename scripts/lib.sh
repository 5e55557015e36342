# shellcheck shell=bash
# Shared by the development scripts.

# Holds what is slow to make, for all checkouts.
CACHE_DIR=${MIKAN_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mikan-tests}

fail() {
  echo "${0##*/}: $*" >&2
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
  mkdir -p "$CACHE_DIR"
  (
    flock 9
    "${@:2}" 9>&-
  ) 9>"$CACHE_DIR/$1.lock"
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
