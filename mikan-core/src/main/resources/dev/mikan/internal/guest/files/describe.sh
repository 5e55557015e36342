# shellcheck shell=sh disable=SC2154
# describe PATH          describes a file or directory
# describe PATH DEPTH    describes what lies in a directory, down to so many levels
#
# Prints three parts, with a NUL after each of the first two. FileDescriptions.java reads them.
#
#   1. The absolute path.
#   2. For each file, MODE/SIZE/SECONDS/TIME/UID/OWNER/GID/GROUP/./NAME// and a newline. No name holds two slashes in a row.
#   3. For each symbolic link, ./NAME and a NUL, and then its target, a newline and a NUL.

depth=$2
drop_final_slashes
[ -e "$path" ] || { [ -L "$path" ] && [ -z "$depth" ]; } || absent
case $path in /*) printf '%s\000' "$path" ;; *) printf '%s\000' "$PWD/$path" ;; esac
if stat -c %f . >/dev/null 2>&1; then
    option=-c format='%f/%s/%Y/%y/%u/%U/%g/%G'
    name=%n
else
    option=-f format='%Xp/%z/%m/%Fm/%u/%Su/%g/%Sg'
    name=%N
fi

if [ -z "$depth" ]; then
    stat "$option" "$format/././/" "$path" || exit
    printf '\000'
    [ ! -L "$path" ] || { printf './.\000' && readlink "$path" && printf '\000'; }
    exit
fi

[ -d "$path" ] || exit 74
[ -r "$path" ] && cd "$path" 2>/dev/null || exit 73
stat "$option" "$format" . >/dev/null && find . -maxdepth 0 >/dev/null || exit
# An entry that vanishes meanwhile is no failure, and nor is a directory below that cannot be read.
find . -mindepth 1 -maxdepth "$depth" -exec stat "$option" "$format/$name//" {} + 2>/dev/null || [ $? -eq 1 ] || exit
printf '\000'
# shellcheck disable=SC2016 # for the inner shell to expand
find . -mindepth 1 -maxdepth "$depth" -type l \
    -exec sh -c 'for link; do printf "%s\000" "$link"; readlink "$link"; printf "\000"; done' sh {} + 2>/dev/null || [ $? -eq 1 ]
