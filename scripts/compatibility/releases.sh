# shellcheck shell=bash
# Provides the two programs that a compatibility check compares: a release, and this checkout's build.
# Source scripts/lib.sh first.
shopt -s inherit_errexit

# for_each_release FUNCTION: calls it once for each line of the file "releases", in a subshell and an empty directory.
# It finds the release's version in $VERSION, the unpacked release in $RELEASED and this checkout's build in $CURRENT.
for_each_release() {
  local releases release commit
  use_jdk
  mapfile -t releases < <(grep -v '^#' "$ROOT/scripts/compatibility/releases")
  ((${#releases[@]} > 0)) || fail 'scripts/compatibility/releases lists no release'
  CURRENT=$MIKAN_TEST_SCRATCH/current
  unpack_build "$CURRENT"
  for release in "${releases[@]}"; do
    read -r VERSION commit <<<"$release"
    require_commit "$commit"
    RELEASED=$CACHE_DIR/releases/$commit
    locked "release-$commit" build_release "$commit"
    mkdir "$MIKAN_TEST_SCRATCH/$VERSION"
    (
      cd "$MIKAN_TEST_SCRATCH/$VERSION" || exit
      export MIKAN_STATE_DIR=$PWD/state
      "$1"
    )
  done
}

# A tarball or a shallow clone cannot have the commit. A full clone that lacks it has a wrong line in "releases".
require_commit() {
  [[ -e $ROOT/.git ]] || skip "there is no git history to build release $VERSION from"
  ! git -C "$ROOT" cat-file -e "$1^{commit}" 2>/dev/null || return 0
  [[ $(git -C "$ROOT" rev-parse --is-shallow-repository) != true ]] ||
    skip "this clone is too shallow to build release $VERSION from (git fetch --unshallow)"
  fail "git cannot find the commit $1 of release $VERSION"
}

# Only packages, and never installs, so that no Maven repository gets an old mikan.
build_release() {
  [[ ! -d $RELEASED ]] || return 0
  local source=$RELEASED.source
  echo "Building release $VERSION into $RELEASED."
  rm -rf "$source"
  mkdir -p "$source"
  git -C "$ROOT" archive "$1" | tar -C "$source" -xf -
  maven -q -f "$source/pom.xml" -Pquick --projects mikan-app --also-make package ||
    fail "release $VERSION could not be built"
  local distribution=("$source"/mikan-app/target/mikan-*/mikan-*/)
  mv "$source/examples" "${distribution[0]}"
  # The last step is one rename, so a build that was interrupted is never taken for a whole one.
  mv "${distribution[0]}" "$RELEASED"
  rm -rf "$source"
}

# expect_no_breaks WHAT BREAKS: fails a check unless the list of breaks, one a line, is empty.
expect_no_breaks() {
  [[ -z $2 ]] || fail "$1 of release $VERSION must keep working, but:"$'\n'"$2"
}

require_programs() {
  local program
  for program; do
    command -v "$program" >/dev/null || skip "$program is not installed"
  done
}
