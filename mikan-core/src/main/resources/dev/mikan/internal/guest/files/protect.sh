# shellcheck shell=sh disable=SC2154
# For the scripts that take a whole tree away.

# Ends with 78 if path is this directory or one of its parents.
protect() {
    while :; do
        # shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
        ! [ "$path" -ef "$1/" ] || exit 78
        case $1 in */*) set -- "${1%/*}" ;; *) return ;; esac
    done
}

# Ends the script unless path, which is a directory, may be taken away.
check_tree() {
    for kept in / "$PWD" "$HOME"; do
        protect "$kept"
        protect "$(CDPATH='' cd -P "$kept" 2>/dev/null && pwd)"
    done
    case $path in */. | */..) exit 79 ;; esac
}
