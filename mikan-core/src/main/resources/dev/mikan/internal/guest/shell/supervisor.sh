# shellcheck shell=sh
# The guest's side of an open shell; Shell.java is the host's. It follows process-tree.sh. Comment lines are not sent.
#
# Where mikan has mounted its helper, this shell becomes helper/supervisor.c, which takes the same requests and sends the
# same marks. The rest of this file is for all other guests.
#
# PROCESSES. All of these are running before a command arrives:
#
#     host -> feeder -> command shell -> relay -> host's stdout
#                                     -> relay -> host's stderr
#
#   supervisor     The sh that the host started. It starts each command shell, waits for it, and reports its status.
#   feeder         Reads the host's requests, and writes the script and then the input to the command shell. It never
#                  waits for the command to read, so it always sees a request to stop, and the end of the stream when
#                  mikan dies. Either ends the command's process tree.
#   command shell  A new "sh -s" in a session of its own, which runs one command and exits.
#   relays         Two cats, which copy the command's stdout and stderr pipes to the host.
#
# The next command is ready only when every process has closed the last command's pipes. So a background child can
# never write into a later command's output: it keeps this shell from becoming ready, and the host takes another.
#
# Starting processes is most of a command's cost. Where a pipe can be reopened through /proc, the feeder and the relays
# stay, and a command needs one new process instead of eight: mikan_serve_reusing. Elsewhere, each command gets new
# ones: mikan_serve_rebuilding.
#
# DESCRIPTORS
#
#   3     the command's stdout pipe, which also carries the marks
#   4     the command's stderr pipe; in a reused feeder, the read end of the command's stdin until "begin"
#   5     the host's stderr; when reusing, the feeder and the supervisor then use it to pass on each nonce
#   6, 7  when reusing, two stdout pipes, which commands use alternately
#   8, 9  the same for stderr
#
# REQUESTS, one a line, on stdin
#
#   begin PID TAG          The command starts. PID is its shell's, and TAG is in its descendants' environment.
#   script LINES [cached]  The script follows, in so many lines. With "cached", the cached prefix goes before it.
#   block BYTES            So many raw bytes follow, of a long script or of input. Answered by "got", then "taken".
#   close                  The input has ended.
#   ping                   Answered by "pong".
#   memory                 Answered by "memory".
#   signal NAME            Send this signal to the command's process group.
#   stop                   End the command's process tree. Answered by "stopped".
#   done                   The host has finished with this command. "next" follows.
#   next NONCE [LINES]     Prepare for another command. With LINES, a script prefix follows, to be cached.
#
# MARKS are the answers, inside the output: byte 0xFF, this shell's token, the command's nonce, these words, a newline.
#
#   ready [PID]    On both streams: the command shell is waiting for its script.
#   nocwd          The working directory does not exist.
#   go             The script has been parsed and runs, so input may follow.
#   got            A block has been read from the host, which may send requests again.
#   taken STATUS   The command has read the block (0), or has closed its input (1).
#   end [STATUS]   On both streams: the command shell has exited.
#   ready-both, end-both  On stdout, for both streams. Only the helper sends them.
#   closed         On stderr, when rebuilding: no process holds the command's stderr any more.
#   pong, stopped  See the requests.
#   memory COUNT   How many processes the memory limit has killed since "begin".
#   missing TOOLS  This shell cannot work without these tools.
#   broken         One of the processes above has failed. It may have no nonce.
#
# The supervisor's variables begin with mikan_, because assigning to a name that the guest exports would change what
# commands see. The feeder starts no command, so it may use any name.

mikan_send_mark() {
    printf '\377%s%s%s\n' "$mikan_token" "$mikan_nonce" "$*"
}

# Copies one command's pipe, and then sends mark $1, if any. When the host has gone, a background child's output is read and dropped, so that the child
# lives on.
mikan_relay() {
    trap '' HUP INT TERM PIPE
    cat || {
        mikan_send_mark broken
        exec cat >/dev/null
    }
    [ -z "$1" ] || mikan_send_mark "$1"
}

# Copies the pipes at descriptors $1 and $2, which commands use alternately. cat moves on only when the last writer
# has closed a pipe, so the host sees "ready" only when nothing of the previous command can write any more.
mikan_relay_loop() {
    trap '' HUP INT TERM PIPE
    mikan_nonce=
    cd /proc/self/fd || return
    # Repeat the pair 64 times, so that one cat serves 128 commands.
    for _ in 1 2 3 4 5 6; do set -- "$@" "$@"; done
    # Go on while the supervisor is alive. Test a descriptor of it, because a zombie has none.
    while cat "$@" && [ -e "/proc/$$/fd/2" ]; do :; done
    mikan_send_mark broken
    exec cat "$1" "$2" "$1" >/dev/null
}

# Runs the command shell and reports its status. The supervisor's own stderr is discarded, so that it adds no
# "Killed" to the command's.
mikan_run_command_shell() {
    trap : HUP INT TERM
    if [ "$mikan_has_setsid" ]; then
        setsid sh -s
    else
        perl -MPOSIX -e 'setsid; exec "sh", "-s"'
    fi >&3 3>&- 5>&- 6>&- 7>&- 8>&- 9>&-
    mikan_send_mark end $? >&3
    mikan_send_mark end >&4
}

# Sets kills to the number of processes that the sandbox's memory limit has killed.
mikan_count_oom_kills() {
    kills=0
    [ "$mikan_oom_file" ] || return 0
    while read -r name count; do
        [ "$name" != oom_kill ] || { kills=$count && break; }
    done <"$mikan_oom_file"
}

# Runs if the feeder exits early, as a shell does when it cannot fork. Kills the command, which would otherwise run
# unsupervised, and take the feeder's exit for the end of its input.
mikan_on_feeder_exit() {
    [ "$request" = stop ] || mikan_send_mark broken >&3
    # shellcheck disable=SC2034 # process-tree.sh reads it
    mikan_no_forks=yes
    members=${members:-' '}
    [ -z "$leader" ] || mikan_kill_tree
    mikan_send_mark stopped >&3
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

# The feeder's work for one command. Its stdout is the command shell's stdin.
mikan_handle_requests() {
    leader='' members=''
    trap '' HUP INT TERM PIPE
    trap mikan_on_feeder_exit EXIT
    # shellcheck disable=SC2016 # for the command shell to expand
    printf '%s; %s\n' "mikan_mark='\\377$mikan_token$mikan_nonce%s\\n'; exec 2>&4 4>&-" \
        'printf "$mikan_mark" ready >&2; printf "$mikan_mark" "ready $$"'
    while read -r request first second; do
        case $request in
        begin)
            leader=$first tag=$second
            exec 4<&-
            mikan_count_oom_kills
            oom_kills_before=$kills
            ;;
        script)
            mikan_read_lines "$first" || break
            printf '%s%s%s' "${second:+$mikan_prefix}" "$mikan_lines" "$mikan_suffix"
            ;;
        block)
            # dd holds the whole block until the command takes it. head may read ahead, so the host sends nothing
            # more until it sees "got".
            { head -c "$first" || mikan_send_mark broken >&3; } | {
                exec 6<&0 5>&-
                {
                    dd ibs=65536 obs="$first" <&6
                    mikan_send_mark taken $? >&3
                } &
            }
            mikan_send_mark got >&3
            ;;
        close) exec >/dev/null ;;
        ping) mikan_send_mark pong >&3 ;;
        memory)
            mikan_count_oom_kills
            mikan_send_mark memory $((kills - oom_kills_before)) >&3
            ;;
        signal) kill -"$first" "-$leader" ;;
        stop)
            mikan_end_tree "$leader" "$tag"
            mikan_send_mark stopped >&3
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
mikan_find_oom_file() {
    mikan_cgroup=
    while IFS= read -r mikan_line; do
        case $mikan_line in 0::*) mikan_cgroup=${mikan_line#0::} ;; esac
    done </proc/self/cgroup
    for mikan_oom_file in /sys/fs/cgroup/memory/memory.oom_control "/sys/fs/cgroup$mikan_cgroup/memory.events" ''; do
        [ ! -r "$mikan_oom_file" ] || break
    done
}

# Reads a "next" request: the nonce, and perhaps a script prefix to cache.
mikan_read_next() {
    read -r mikan_line mikan_nonce mikan_count && [ "$mikan_line" = next ] || return
    [ "$mikan_count" ] || return 0
    mikan_read_lines "$mikan_count" && mikan_prefix=$mikan_lines
}

# Makes pipes at descriptors 6 to 9, and fails unless they can be reopened, also by another process. Most shells
# implement a here-document as a pipe.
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

# The reused feeder. It makes a new stdin pipe for each command, so that unread input is discarded with it. Then it
# writes the nonce to descriptor 5, and the supervisor opens the pipe through this process's descriptor 4.
mikan_feeder_loop() {
    while :; do
        exec 3>"/proc/self/fd/$((6 + mikan_pipe_index))" 4<<END
:
END
        exec >/proc/self/fd/4
        echo "$mikan_nonce" >&5
        mikan_handle_requests
        exec >/dev/null
        mikan_read_next || return 0
        mikan_pipe_index=$((1 - mikan_pipe_index))
    done
}

# The supervisor keeps a command's pipes open until it has opened the next command's, so that no relay skips a pipe.
mikan_serve_reusing() {
    mikan_pipe_index=0
    exec 4<&0 <<END
:
END
    read -r mikan_line
    exec 3>/proc/self/fd/0
    { exec <&4 5>&3 && mikan_feeder_loop; } &
    mikan_feeder_pid=$!
    exec 3>/proc/self/fd/6 4>/proc/self/fd/8
    { exec 3>&- 4>&- 5>&- && mikan_relay_loop 6 7; } &
    { exec >&5 3>&- 4>&- 5>&- && mikan_relay_loop 8 9; } &
    exec 5<&0 >/dev/null
    while read -r mikan_nonce <&5; do
        exec 3>"/proc/self/fd/$((6 + mikan_pipe_index))" 4>"/proc/self/fd/$((8 + mikan_pipe_index))" <"/proc/$mikan_feeder_pid/fd/4"
        mikan_run_command_shell
        exec </dev/null
        mikan_pipe_index=$((1 - mikan_pipe_index))
    done
}

# Starts a new feeder and new relays for each command.
mikan_serve_rebuilding() {
    while :; do
        { mikan_handle_requests 5>&- | mikan_run_command_shell 4>&1 | mikan_relay closed >&5 3>&-; } 3>&1 | mikan_relay '' 5>&-
        mikan_read_next || return 0
    done
}

# mikan_serve TOKEN FIRST_NONCE SCRIPT_SUFFIX [cgroup [HELPER]]
mikan_serve() {
    mikan_token=$1 mikan_nonce=$2 mikan_suffix=$3 mikan_oom_file='' mikan_missing='' mikan_has_setsid=''
    exec 5>&2 2>/dev/null
    for mikan_tool in sh cat head dd sleep; do
        command -v "$mikan_tool" >/dev/null || mikan_missing="$mikan_missing $mikan_tool"
    done
    if command -v setsid >/dev/null; then
        mikan_has_setsid=yes
    elif ! command -v perl >/dev/null; then
        mikan_missing="$mikan_missing setsid"
    fi
    if [ "$mikan_missing" ]; then
        mikan_send_mark "missing$mikan_missing"
        return 127
    fi
    [ -z "${4-}" ] || mikan_find_oom_file
    if [ -x "${5-}" ] && "$5" can-supervise; then
        export MIKAN_SUPERVISOR="$mikan_token $mikan_nonce $mikan_suffix"
        exec "$5" supervise "$mikan_oom_file" 2>&5 5>&-
    fi
    # A here-document that fails, as one that needs a file can, would end this shell. So the first try is in a subshell.
    if (: <<END
:
END
    ) && mikan_make_pipes; then mikan_serve_reusing; else mikan_serve_rebuilding; fi
}
