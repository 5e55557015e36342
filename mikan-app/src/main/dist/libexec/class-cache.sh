# shellcheck shell=sh
# Class data sharing, which takes most of the JVM's start-up out of `mikan exec`. The first exec in each mode records
# the classes that it loads. Once it has ended, a background job makes an archive of them, and later runs map that.
# If anything here fails, mikan only starts more slowly.

# use_class_cache MODE JAVA CLASSPATH: sets $class_cache to a JVM option. An empty MODE records nothing, and takes any archive.
# shellcheck disable=SC2034 # bin/mikan reads it
use_class_cache() {
  class_cache=-Xshare:auto
  [ -n "${MIKAN_CACHE_DIR:-${XDG_CACHE_HOME:-${HOME:-}}}" ] || return 0
  # An archive fits one build of mikan on one build of Java.
  # shellcheck disable=SC2012 # only the checksum is used
  builds=$(ls -Ldin "$2" "${3%%:*}" | cksum)
  cache=${MIKAN_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/mikan}/classes-${builds%% *}
  [ -d "$cache" ] || (umask 077 && mkdir -p "$cache" 2>/dev/null)
  # The JVM runs what is in an archive, so it must be this user's.
  # shellcheck disable=SC3067 # every sh has -O
  [ -O "$cache" ] || return 0
  for archive in "$cache/${1:-host}.jsa" "$cache/$1"*.jsa; do
    if [ -f "$archive" ]; then
      class_cache=-XX:SharedArchiveFile=$archive
      return
    fi
  done
  [ -n "$1" ] || return 0
  # Whoever makes the directory records. An old one is from a job that was killed, or that failed.
  find "$cache/$1.work" -prune -mmin +60 -exec rm -rf {} + 2>/dev/null
  mkdir "$cache/$1.work" 2>/dev/null || return 0
  class_cache=-XX:DumpLoadedClassList=$cache/$1.work/classes
  archive_classes "$@" &
}

archive_classes() {
  # With exec, because a shell keeps a copy of what it only redirects, and the reader would wait for that.
  exec </dev/null >"$cache/$1.work/log" 2>&1
  trap '' HUP INT
  cd "$cache/$1.work" || return
  while kill -0 $$ 2>/dev/null; do sleep 1; done
  # A run that got no command to its end has seen too few classes. So has one that needed the full parser, whose
  # classes are too old to be archived and would keep those that use them out as well.
  if grep -q '^dev/mikan/Completion ' classes && ! grep -q '^picocli/CommandLine ' classes; then
    "$2" -Xshare:dump -XX:+UseSerialGC -XX:+IgnoreUnrecognizedVMOptions -XX:+AOTClassLinking \
      --enable-native-access=ALL-UNNAMED -XX:SharedClassListFile=classes -XX:SharedArchiveFile=archive -cp "$3" &&
      sync archive && mv -f archive "../$1.jsa" || return
  fi
  rm -rf "$cache/$1.work"
  find "${cache%/*}"/classes-* -prune -mtime +30 ! -name "${cache##*/}" -exec rm -rf {} +
}
