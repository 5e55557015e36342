# shellcheck shell=sh
# Ends a command's process tree. The tree is the command's session, all its descendants, and, where there is a /proc,
# each process whose environment still carries the command's tag, which finds daemons that have left both.

# Sets $rows to one word for each living process: PID:PARENT:GROUP:SESSION. Built-ins read a byte at a time, which is
# slow among many processes, but with mikan_no_forks set they still work in a sandbox at its process limit.
mikan_list_processes() {
    rows=
    if [ -r /proc/self/stat ]; then
        [ "${mikan_no_forks-}" ] || rows=$(cat /proc/[0-9]*/stat | awk '
            { id = $1; sub(/.*\) /, "") }
            $1 != "Z" && (id $2 $3 $4) ~ /^[0-9]+$/ && NF > 4 { print id ":" $2 ":" $3 ":" $4 }')
        [ -z "$rows" ] || return 0
        for file in /proc/[0-9]*/stat; do
            IFS= read -r stat <"$file" || continue
            # shellcheck disable=SC2086 # the fields after the program's name
            set -- ${stat##*) }
            [ "$1" = Z ] || rows="$rows ${stat%% *}:$2:$3:$4"
        done
    else
        # macOS does not show sessions; use the group instead.
        rows=$(ps -A -o pid= -o ppid= -o pgid= -o stat= | awk '$4 !~ /^Z/ { print $1 ":" $2 ":" $3 ":" $3 }')
    fi
}

# Adds the tree's processes to $members, and sends signal $1 to each of their groups that is not yet in $signalled.
# Signal whole groups, so that no shell sees its child die first and goes on to its next line.
mikan_signal_tree() {
    mikan_list_processes
    groups=" $leader "
    grown=yes
    while [ "$grown" ]; do
        grown=
        for row in $rows; do
            id=${row%%:*} row=${row#*:}
            parent=${row%%:*} row=${row#*:}
            case $members in
            *" $id "*) ;;
            *" $parent "*) members="$members$id " grown=yes ;;
            *)
                [ "${row#*:}" = "$leader" ] || continue
                members="$members$id " grown=yes
                ;;
            esac
            case $groups in *" ${row%:*} "*) ;; *) groups="$groups${row%:*} " ;; esac
        done
    done
    for group in $groups; do
        case $signalled in *" $group "*) continue ;; esac
        [ "$group" -gt 1 ] || continue
        signalled="$signalled$group "
        kill -"$1" "-$group"
        # A stopped process acts on TERM only once it runs again.
        kill -CONT "-$group"
    done
}

# Adds the processes that carry the tag to $members. Fails if none is new.
mikan_add_tagged() {
    [ "$tag" ] && [ -r /proc/self/environ ] || return 1
    known=$members
    # shellcheck disable=SC2013 # these paths hold no spaces
    for file in $(grep -ls "MIKAN_COMMAND_ID=$tag" /proc/[0-9]*/environ); do
        file=${file#/proc/}
        case $members in *" ${file%/*} "*) ;; *) members="$members${file%/*} " ;; esac
    done
    [ "$known" != "$members" ]
}

# Whether any member still runs. A zombie does not: without an init it may never be reaped.
mikan_tree_is_alive() {
    for id in $members; do
        if [ -r /proc/self/stat ]; then
            IFS= read -r stat <"/proc/$id/stat" || continue
            case ${stat##*) } in Z*) ;; *) return 0 ;; esac
        elif kill -0 "$id"; then
            return 0
        fi
    done
    return 1
}

# Sends KILL to the remaining members, and to any children that they have started since.
mikan_kill_tree() {
    signalled=' '
    mikan_signal_tree KILL
}

# mikan_end_tree PID [TAG]: TERM, then KILL after 2 s. Returns when the tree is gone.
mikan_end_tree() {
    leader=$1 tag=${2-} members=' ' signalled=' '
    mikan_signal_tree TERM
    ! mikan_add_tagged || mikan_signal_tree TERM
    sleep 2 >/dev/null 3>&- &
    timer=$!
    while mikan_tree_is_alive && kill -0 "$timer"; do sleep 0.03 || sleep 1; done
    kill -KILL "$timer" && wait "$timer"
    mikan_add_tagged || :
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        mikan_kill_tree
        mikan_tree_is_alive || break
        sleep 0.03
    done
    return 0
} 2>/dev/null
