# shellcheck shell=sh
# jobs DATA VERB [ID] [ARGUMENT...]: keeps background jobs under DATA/jobs/ID, as these files:
#
#   about    one line: the process id, a random tag, the start time and a label
#   output   stdout and stderr
#   status   the exit status, once there is one
#   killed   exists if the job was killed
#
# Exits with 70 if there is no such job, and 71 if the id is that of a running job.

case $1 in \~/*) data=$HOME${1#?} ;; *) data=$1 ;; esac
jobs=$data/jobs
job=$jobs/$3

# A command may have closed a directory on the way, as "chmod 000 ~" does, and running jobs would then look like none.
reopen() {
    [ ! -d "$1" ] || { [ -x "$1" ] && [ -r "$1" ]; } || chmod u+rwx "$1" || exit
}
[ -x "${data%/*}" ] || reopen "${data%/*}"
reopen "$data"
reopen "$jobs"

# Reads about, and tells whether the job runs. After a restart its id may be another process's, so the tag must match.
is_running() {
    reopen "$1"
    read -r pid tag started label <"$1/about" || return 1
    [ ! -s "$1/status" ] || return 1
    if [ -r /proc/self/cmdline ]; then
        arguments=
        IFS= read -r arguments <"/proc/$pid/cmdline"
    else
        arguments=$(ps -ww -o args= -p "$pid")
    fi
    case $arguments in *"$tag"*) return 0 ;; *) return 1 ;; esac
} 2>/dev/null

# Prints: ID STATE STATUS SIZE STARTED LABEL
describe() {
    reopen "$1"
    [ -s "$1/about" ] || return 0
    status=0
    if is_running "$1"; then
        state=RUNNING
    elif [ -e "$1/killed" ]; then
        state=KILLED
    elif [ -s "$1/status" ] && read -r status <"$1/status"; then
        state=EXITED
    else
        state=LOST
    fi
    # Some wc read the whole file to count its bytes.
    # shellcheck disable=SC2012,SC2046
    set -- "${1##*/}" $(cd "$1" && ls -dn output)
    printf '%s\n' "$1 $state $status ${6:-0} $started $label"
}

# The job's first process, in a session of its own. It prints its id, then runs the script that is on its stdin. Its
# text is one line, because is_running reads no further.
#
# The script gets a pipe and not the file, which "echo >/dev/stderr" would truncate. The status waits under the tag's
# name until the pipe is drained, or for a second if a background child holds it open.
# shellcheck disable=SC2016
{
    publish='mv "$2/$1" "$2/status"'
    run='trap : HUP INT TERM; sh -s 4>&1 >/dev/null; echo $? >"$2/$1"; exec >/dev/null'
    backstop='[ -e "$2/killed" ] || { sleep 1; '$publish'; }'
    record='trap "" HUP INT TERM; cat >>"$2/output" || cat'
    keeper='trap : HUP INT TERM; echo $$; exec >/dev/null; '"{ $run; $backstop & } | { $record; }; $publish"
}

# Deletes all but the 100 jobs that ended last. One that only looks lost may be running in another process's sandbox.
forget_old() {
    ended=0
    # shellcheck disable=SC2012 # ids hold no line breaks
    ls -t "$jobs" | while read -r old; do
        [ -s "$jobs/$old/status" ] || [ -e "$jobs/$old/killed" ] || continue
        [ $((ended += 1)) -le 100 ] || rm -rf "${jobs:?}/$old"
    done
}

in_new_session() {
    if command -v setsid >/dev/null; then exec setsid "$@"; else exec perl -MPOSIX -e 'setsid; exec @ARGV' "$@"; fi
}

[ -z "$3" ] || reopen "$job"

case $2 in
start) # ID TAG STARTED LABEL, with the script on stdin
    script=$(cat) || exit
    ! is_running "$job" || exit 71
    (umask 077 && rm -rf "$job" && mkdir -p "$job" && : >"$job/output") || exit
    forget_old
    pid=$(
        exec 2>/dev/null
        printf '%s\n' "$script" | in_new_session sh -c "$keeper" mikan-job "$4" "$job" &
    )
    [ "$pid" ] || exit
    printf '%s\n' "$pid $4 $5 $6" >"$job/about" || {
        kill -KILL "-$pid"
        exit 1
    }
    describe "$job"
    ;;
list)
    for job in "$jobs"/*; do describe "$job"; done
    ;;
busy)
    for job in "$jobs"/*; do ! is_running "$job" || exit 71; done
    ;;
get)
    [ -s "$job/about" ] || exit 70
    describe "$job"
    ;;
output) # ID FIRST_BYTE
    [ -s "$job/about" ] || exit 70
    exec tail -c "+$4" "$job/output"
    ;;
kill)
    [ -s "$job/about" ] || exit 70
    if is_running "$job"; then
        # On a full disk the job must still end.
        true >"$job/killed"
        mikan_end_tree "$pid" "$tag"
    fi
    describe "$job"
    ;;
erase)
    for job in "$jobs"/*; do
        if is_running "$job"; then mikan_end_tree "$pid" "$tag" & fi
    done
    wait
    [ ! -e "$data" ] || { chmod -R u+rwx "$data" 2>/dev/null; rm -rf "$data"; }
    ;;
esac
