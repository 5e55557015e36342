# shellcheck shell=sh
# What an open shell runs. For each command it builds this, ahead of time:
#
#     host -> feeder -> fresh sh, in its own session -> relay -> host's stdout
#                                                    -> relay -> host's stderr
#
# The command's two pipes are its own, and a round ends only when the last process has let go of them. So a
# background child can never write into a later command's output: it keeps its round open, and the host takes
# another shell.
#
# The host sends one request a line; see mikan_feed. Answers are marks inside the output: byte 0xFF, the round's random
# token, some words and a newline. The variables of the top level begin with mikan_, because assigning to a name that
# the guest exports would change what commands see.
#
# Descriptors: 3 is the command's stdout, 4 its stderr, 5 the host's stderr.

mikan_say() {
    printf '\377%s%s\n' "$mikan_token" "$*"
}

# When the host has gone, a background child's output is read and dropped, so that the child lives on.
mikan_relay() {
    trap '' HUP INT TERM PIPE
    cat || {
        mikan_say broken
        exec cat >/dev/null
    }
    [ -z "$1" ] || mikan_say "$1"
}

# Runs the fresh shell. This shell's own stderr goes nowhere, so it adds no "Killed" to the command's.
mikan_run() {
    trap : HUP INT TERM
    if [ "$mikan_setsid" ]; then
        setsid sh -s
    else
        perl -MPOSIX -e 'setsid; exec "sh", "-s"'
    fi
    mikan_say end $?
    mikan_say end >&4
}

# Sets kills to the number of processes that the sandbox's memory limit has killed.
mikan_count_kills() {
    kills=0
    [ "$mikan_memory" ] || return 0
    while read -r name count; do
        [ "$name" != oom_kill ] || { kills=$count && break; }
    done <"$mikan_memory"
}

# A shell exits when it cannot fork. The command must not live on unwatched, nor take that for the end of its input.
mikan_feed_died() {
    [ "$request" = stop ] || mikan_say broken >&3
    # shellcheck disable=SC2034 # process-tree.sh reads it
    mikan_no_forks=yes
    members=${members:-' '}
    [ -z "$leader" ] || mikan_kill_tree
    mikan_say stopped >&3
}

# Passes the script and then the input to the fresh shell. It never waits for the command to read, so it always hears
# a request to stop, and the end of the stream when mikan dies.
mikan_feed() {
    leader='' members=''
    trap '' HUP INT TERM PIPE
    trap mikan_feed_died EXIT
    # shellcheck disable=SC2016 # for the fresh shell to expand
    printf '%s; %s\n' "mikan_mark='\\377$mikan_token%s\\n'; exec 2>&4 4>&-" \
        'printf "$mikan_mark" ready >&2; printf "$mikan_mark" "ready $$"'
    while read -r request first second; do
        case $request in
        begin)
            leader=$first tag=$second
            mikan_count_kills
            kills_before=$kills
            ;;
        kept) printf %s "$mikan_kept" ;;
        lines)
            while [ "$first" -gt 0 ] && IFS= read -r line; do
                printf '%s\n' "$line"
                first=$((first - 1))
            done
            ;;
        block)
            # dd holds the whole block until the command takes it. head may read ahead, so the host sends nothing
            # more until it hears "got".
            { head -c "$first" || mikan_say broken >&3; } | {
                exec 6<&0
                {
                    dd ibs=65536 obs="$first" <&6
                    mikan_say taken $? >&3
                } &
            }
            mikan_say got >&3
            ;;
        close) exec >/dev/null ;;
        ping) mikan_say pong >&3 ;;
        memory)
            mikan_count_kills
            mikan_say memory $((kills - kills_before)) >&3
            ;;
        stop)
            mikan_end_tree "$leader" "$tag"
            mikan_say stopped >&3
            ;;
        done)
            leader=
            break
            ;;
        esac
    done
    if [ "$leader" ] && kill -0 "$leader"; then
        request=stop
        mikan_end_tree "$leader" "$tag"
    fi
    trap - EXIT
}

# Finds the file that counts memory kills, in either cgroup layout, with or without a cgroup namespace.
mikan_find_memory() {
    mikan_group=
    while IFS= read -r mikan_line; do
        case $mikan_line in 0::*) mikan_group=${mikan_line#0::} ;; esac
    done </proc/self/cgroup
    for mikan_memory in /sys/fs/cgroup/memory/memory.oom_control "/sys/fs/cgroup$mikan_group/memory.events" ''; do
        [ ! -r "$mikan_memory" ] || break
    done
}

# Reads how scripts begin, with their directory and variables. Most commands begin alike, and reading is slow.
mikan_keep() {
    IFS= read -r mikan_kept
    while [ $((mikan_count -= 1)) -gt 0 ] && IFS= read -r mikan_line; do
        mikan_kept="$mikan_kept
$mikan_line"
    done
}

# mikan_serve TOKEN [cgroup]
mikan_serve() {
    mikan_token=$1 mikan_memory='' mikan_missing='' mikan_setsid=''
    exec 5>&2 2>/dev/null
    for mikan_tool in sh cat head dd sleep; do
        command -v "$mikan_tool" >/dev/null || mikan_missing="$mikan_missing $mikan_tool"
    done
    if command -v setsid >/dev/null; then
        mikan_setsid=yes
    elif ! command -v perl >/dev/null; then
        mikan_missing="$mikan_missing setsid"
    fi
    if [ "$mikan_missing" ]; then
        mikan_say "missing$mikan_missing"
        return 127
    fi
    [ -z "$2" ] || mikan_find_memory
    while :; do
        { mikan_feed 5>&- | mikan_run 4>&1 >&3 3>&- 5>&- | mikan_relay closed >&5 3>&-; } 3>&1 | mikan_relay '' 5>&-
        read -r mikan_line mikan_token mikan_count && [ "$mikan_line" = next ] || return 0
        [ -z "$mikan_count" ] || mikan_keep
    done
}
