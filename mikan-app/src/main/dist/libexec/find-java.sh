# shellcheck shell=sh
# Finds Java 21 or newer, also when the default java is older. It runs at every start, so it reads each JDK's release
# file and starts a JVM only as the last resort.

# find_java PROGRAM: sets java_home and java_major to the first Java that is new enough and has bin/PROGRAM.
find_java() {
  try_java "${JAVA_HOME:-}" "$1" && return
  on_path=$(command -v java) && on_path=$(readlink -f "$on_path") && try_java "${on_path%/bin/java}" "$1" && return
  best_home='' best_major=0
  for candidate in /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/jdk* \
    /Library/Java/JavaVirtualMachines/*/Contents/Home /opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home \
    /usr/local/opt/openjdk*/libexec/openjdk.jdk/Contents/Home "${HOME:-}"/.sdkman/candidates/java/* \
    "${HOME:-}"/.jdks/* "${HOME:-}"/Library/Java/JavaVirtualMachines/*/Contents/Home; do
    if try_java "$candidate" "$1" && [ "$java_major" -gt "$best_major" ]; then
      best_home=$java_home best_major=$java_major
    fi
  done
  try_java "$best_home" "$1" && return
  # The java on the PATH may be a version manager's shim, which only the JVM can see through.
  try_java "$(java -XshowSettings:properties -version 2>&1 </dev/null | sed -n 's/^ *java\.home = //p')" "$1"
}

try_java() {
  java_home=$1 java_major=0
  [ -n "$1" ] && [ -x "$1/bin/$2" ] && [ -r "$1/release" ] || return 1
  while IFS='="' read -r release_key _ release_value; do
    if [ "$release_key" = JAVA_VERSION ]; then
      java_major=${release_value%%[!0-9]*}
      break
    fi
  done <"$1/release"
  [ "${java_major:-0}" -ge 21 ]
}
