# shellcheck shell=sh
# Unpacks the archive on stdin into the working directory, as $1 until it is whole: a push that is cut off must not
# leave half a file in a good one's place.
command -v tar >/dev/null || exit 79
unset TAR_OPTIONS
spool=$1
trap 'rm -f "$spool"' EXIT
trap 'exit 143' HUP INT TERM
(umask 077 && cat >"$spool") || exit
# -o: the files belong to the user who runs commands.
tar -x -p -o -f "$spool"
