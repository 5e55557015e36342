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
# Starting processes is most of a command's cost. Where a pipe can be opened anew through /proc, the feeder and the
# relays stay, and a round starts one process and not eight; see mikan_serve_reusing. Elsewhere each round builds all
# of it.
#
# The host sends one request a line; see mikan_feed. A shell reads those a byte at a time, so what is the same for most
# commands is sent once. Answers are marks inside the output: byte 0xFF, the shell's token, the round's random nonce,
# some words and a newline. A mark with no nonce concerns every round. The variables of the top level begin with
# mikan_, because assigning to a name that the guest exports would change what commands see.
#
# Descriptors: 3 is the command's stdout, 4 its stderr, 5 the host's stderr.

mikan_say() {
    printf '\377%s%s%s\n' "$mikan_shell" "$mikan_nonce" "$*"
}

# Copies one round's pipe. When the host has gone, a background child's output is read and dropped, so that the child
# lives on.
mikan_relay() {
    trap '' HUP INT TERM PIPE
    cat || {
        mikan_say broken
        exec cat >/dev/null
    }
    [ -z "$1" ] || mikan_say "$1"
}

# Copies the pipes at descriptors $1 and $2, which the rounds use in turn. cat moves on only when the last writer has
# let go, so the host hears that a round is ready only when nothing is left of the one before.
mikan_relay_in_turn() {
    trap '' HUP INT TERM PIPE
    mikan_nonce=
    cd /proc/self/fd || return
    for _ in 1 2 3 4 5 6; do set -- "$@" "$@"; done
    # The top level lives for as long as it has descriptors. A zombie has none.
    while cat "$@" && [ -e "/proc/$$/fd/2" ]; do :; done
    mikan_say broken
    exec cat "$1" "$2" "$1" >/dev/null
}

# Runs the fresh shell. This shell's own stderr goes nowhere, so it adds no "Killed" to the command's.
mikan_run() {
    trap : HUP INT TERM
    if [ "$mikan_setsid" ]; then
        setsid sh -s
    else
        perl -MPOSIX -e 'setsid; exec "sh", "-s"'
    fi >&3 3>&- 5>&- 6>&- 7>&- 8>&- 9>&-
    mikan_say end $? >&3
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

# Sets mikan_lines to the next $1 lines, without the last one's newline.
mikan_read_lines() {
    mikan_count=$1
    IFS= read -r mikan_lines || return
    while [ $((mikan_count -= 1)) -gt 0 ]; do
        IFS= read -r mikan_line || return
        mikan_lines="$mikan_lines
$mikan_line"
    done
}

# Passes the script and then the input to the fresh shell. It never waits for the command to read, so it always hears
# a request to stop, and the end of the stream when mikan dies.
mikan_feed() {
    leader='' members=''
    trap '' HUP INT TERM PIPE
    trap mikan_feed_died EXIT
    # shellcheck disable=SC2016 # for the fresh shell to expand
    printf '%s; %s\n' "mikan_mark='\\377$mikan_shell$mikan_nonce%s\\n'; exec 2>&4 4>&-" \
        'printf "$mikan_mark" ready >&2; printf "$mikan_mark" "ready $$"'
    while read -r request first second; do
        case $request in
        begin)
            leader=$first tag=$second
            exec 4<&-
            mikan_count_kills
            kills_before=$kills
            ;;
        script)
            mikan_read_lines "$first" || break
            printf '%s%s%s' "${second:+$mikan_kept}" "$mikan_lines" "$mikan_ending"
            ;;
        block)
            # dd holds the whole block until the command takes it. head may read ahead, so the host sends nothing
            # more until it hears "got".
            { head -c "$first" || mikan_say broken >&3; } | {
                exec 6<&0 5>&-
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

# Reads the next round's nonce. With it may come how scripts begin, their directory and variables.
mikan_next_round() {
    read -r mikan_line mikan_nonce mikan_count && [ "$mikan_line" = next ] || return
    [ "$mikan_count" ] || return 0
    mikan_read_lines "$mikan_count" && mikan_kept=$mikan_lines
}

# Makes pipes at descriptors 6 to 9, and fails unless they can be opened anew, by another process too. Most shells make
# a here-document a pipe.
mikan_make_pipes() {
    exec 6<<END 7<<END 8<<END 9<<END
:
END
:
END
:
END
:
END
    # shellcheck disable=SC3013 # a shell without -ef fails the test, as it should
    [ -p /proc/self/fd/6 ] && [ /proc/self -ef "/proc/$$" ] && (true >"/proc/$$/fd/6") || return
    for mikan_count in 6 7 8 9; do read -r mikan_line <"/proc/self/fd/$mikan_count" || return; done
}

# Makes each round's stdin, a new pipe so that unread input goes with it, and names the round on descriptor 5. The top
# level takes the pipe's other end from descriptor 4.
mikan_feed_in_turn() {
    while :; do
        exec 3>"/proc/self/fd/$((6 + mikan_turn))" 4<<END
:
END
        exec >/proc/self/fd/4
        echo "$mikan_nonce" >&5
        mikan_feed
        exec >/dev/null
        mikan_next_round || return 0
        mikan_turn=$((1 - mikan_turn))
    done
}

# This shell holds each round's pipes open until it has opened the next round's, so that a relay never runs ahead.
mikan_serve_reusing() {
    mikan_turn=0
    exec 4<&0 <<END
:
END
    read -r mikan_line
    exec 3>/proc/self/fd/0
    { exec <&4 5>&3 && mikan_feed_in_turn; } &
    mikan_feeder=$!
    exec 3>/proc/self/fd/6 4>/proc/self/fd/8
    { exec 3>&- 4>&- 5>&- && mikan_relay_in_turn 6 7; } &
    { exec >&5 3>&- 4>&- 5>&- && mikan_relay_in_turn 8 9; } &
    exec 5<&0 >/dev/null
    while read -r mikan_nonce <&5; do
        exec 3>"/proc/self/fd/$((6 + mikan_turn))" 4>"/proc/self/fd/$((8 + mikan_turn))" <"/proc/$mikan_feeder/fd/4"
        mikan_run
        exec </dev/null
        mikan_turn=$((1 - mikan_turn))
    done
}

mikan_serve_rebuilding() {
    while :; do
        { mikan_feed 5>&- | mikan_run 4>&1 | mikan_relay closed >&5 3>&-; } 3>&1 | mikan_relay '' 5>&-
        mikan_next_round || return 0
    done
}

# mikan_serve TOKEN FIRST_NONCE SCRIPT_ENDING [cgroup]
mikan_serve() {
    mikan_shell=$1 mikan_nonce=$2 mikan_ending=$3 mikan_memory='' mikan_missing='' mikan_setsid=''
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
    [ -z "${4-}" ] || mikan_find_memory
    # A here-document that fails, as one that needs a file can, would end this shell. So the first try is in a subshell.
    if (: <<END
:
END
    ) && mikan_make_pipes; then mikan_serve_reusing; else mikan_serve_rebuilding; fi
}
