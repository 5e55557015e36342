# shellcheck shell=sh disable=SC2154
# list PATH: prints MODE/SIZE/./NAME/ and a newline for each entry, with the mode in hex. No name holds a slash.
# list PATH LINES: stops after that many lines.

lines=$2
[ -e "$path" ] || absent
[ -d "$path" ] || exit 74
[ -r "$path" ] && cd "$path" 2>/dev/null || exit 73
if stat -c %f . >/dev/null 2>&1; then set -- -c '%f/%s/%n/'; else set -- -f '%Xp/%z/%N/'; fi
stat "$@" . >/dev/null && find . -maxdepth 0 >/dev/null || exit
if [ "$lines" ]; then
    find . -mindepth 1 -maxdepth 1 -exec stat "$@" {} + 2>/dev/null | head -n "$lines"
    exit
fi
# An entry that vanishes meanwhile is no failure.
find . -mindepth 1 -maxdepth 1 -exec stat "$@" {} + 2>/dev/null || [ $? -eq 1 ]
