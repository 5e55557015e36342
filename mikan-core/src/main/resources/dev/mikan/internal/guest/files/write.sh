# shellcheck shell=sh disable=SC2154
# A write has two steps, so that the host decides whether all of the content has arrived.
#
#   write PATH NAME stage           saves stdin under a temporary NAME and prints its size
#   write PATH NAME commit [SUM]    puts it in place; with SUM, only if the old file still has that checksum
#   write PATH NAME discard         deletes it

follow_links
directory=${path%/*}/
beside=$directory$2
# A file that is mounted by itself may lie in a directory that cannot be written.
apart=${TMPDIR:-/tmp}/$2

case $3 in
stage)
    case $path in */) exit 71 ;; esac
    [ ! -d "$path" ] || exit 71
    staged=$beside
    if [ -e "$path" ]; then
        [ -f "$path" ] || exit 72
        [ -w "$path" ] || exit 73
        umask 077
        # Not [ -w ]: BusyBox says that root can write anywhere, even with no capabilities.
        (: >"$beside") 2>/dev/null || staged=$apart
    elif [ ! -d "$directory" ]; then
        mkdir -p "$directory" || exit 74
    fi
    trap 'rm -f "$staged"; exit 1' TERM
    cat >"$staged" && wc -c <"$staged"
    ;;
commit)
    staged=$beside
    [ -f "$staged" ] || staged=$apart
    [ -f "$staged" ] || exit 1
    if [ -e "$path" ]; then
        if [ "$4" ]; then
            case $4 in *"$(cksum <"$path" || md5sum <"$path")") ;; *) exit 75 ;; esac 2>/dev/null
        fi
        old=$(stat -c '%a %u:%g' "$path" 2>/dev/null || stat -f '%Mp%Lp %u:%g' "$path") || exit
        chown "${old#* }" "$staged" 2>/dev/null
        chmod "${old% *}" "$staged" || exit
    fi
    [ "$staged" = "$beside" ] && mv -f "$staged" "$path" 2>/dev/null && exit
    # Nothing can be renamed over a mount point. The content is whole by now, so it is copied in. If it does not fit,
    # the old content goes back, which did.
    (umask 077 && cat "$path" >"$staged.old") || { rm -f "$staged.old" && exit 1; }
    if cat "$staged" >"$path"; then
        rm -f "$staged" "$staged.old"
    else
        cat "$staged.old" >"$path" && rm -f "$staged.old"
        exit 1
    fi
    ;;
discard) rm -f "$beside" "$apart" ;;
esac
