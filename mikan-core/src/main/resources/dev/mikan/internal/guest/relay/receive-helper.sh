# shellcheck shell=sh disable=SC2154 # mikan sets mikan_mark
# Takes the helper from stdin, and leaves its path in mikan_helper. HelperLauncher.java is the other side. Each answer is
# a line that begins with $mikan_mark; after any but "send", the shell exits.

mikan_clean_up() {
    [ -z "$mikan_place" ] || command -p rm -rf "$mikan_place" || rm -rf "$mikan_place"
}

mikan_refuse() {
    mikan_clean_up
    echo "$mikan_mark $*"
    exit 1
}

# Makes a private directory in $1, and tries it with a script, since it may be full, read-only or noexec.
mikan_try_directory() {
    [ "$1" ] && mkdir -m 700 "$1/.$mikan_mark" || return
    mikan_helper=$1/.$mikan_mark/$mikan_name
    printf '#%40000s\n' '' >"$mikan_helper" && chmod 700 "$mikan_helper" && "$mikan_helper" && return
    rm -rf "$1/.$mikan_mark"
    mikan_helper=
    return 1
} 2>/dev/null </dev/null

# mikan_receive_helper NAME X86_64_BYTES AARCH64_BYTES
mikan_receive_helper() {
    mikan_name=$1 mikan_place='' mikan_system=$(uname -sm 2>/dev/null)
    case $mikan_system in
    'Linux x86_64') set -- x86_64 "$2" ;;
    'Linux aarch64') set -- aarch64 "$3" ;;
    *) mikan_refuse "system ${mikan_system:-a system without uname}" ;;
    esac
    for mikan_directory in "${TMPDIR-}" /tmp /dev/shm "${HOME-}" "$PWD"; do
        ! mikan_try_directory "$mikan_directory" || break
    done
    [ "$mikan_helper" ] || mikan_refuse noplace
    # The helper deletes its own file, so this is for a shell that never gets to become it.
    mikan_place=${mikan_helper%/*}
    trap mikan_clean_up EXIT
    trap 'exit 1' HUP PIPE TERM
    # head may read ahead, so mikan sends nothing more until it has the next answer.
    echo "$mikan_mark send $1"
    head -c "$2" >"$mikan_helper"
    case $("$mikan_helper" 2>&1 </dev/null) in usage:*) ;; *) mikan_refuse norun ;; esac
}
