# shellcheck shell=sh
# jobs DATA VERB [ID] [ARGUMENT...]: keeps background jobs under DATA/jobs/ID, as these files:
#
#   about    one line: the process id, a random tag, the start time and a label
#   output   stdout and stderr, up to half of the cap
#   output.N the parts that follow, each named for the offset of its first byte. At the cap, the oldest is deleted.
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

# Sets bytes to the size of a file in directory $1, or to 0. Some wc read the whole file to count its bytes.
measure() {
    # shellcheck disable=SC2012,SC2046
    set -- $(cd "$1" && ls -dn "$2")
    bytes=${5:-0}
} 2>/dev/null

# Sets parts to the offsets of the parts in directory $1, and size to the length of all output, deleted or not.
find_parts() {
    parts='' last=0
    for part in "$1"/output.[1-9]*; do
        part=${part##*/output.}
        case $part in *[!0-9]*) continue ;; esac
        parts="$parts $part"
        [ "$part" -lt "$last" ] || last=$part
    done
    measure "$1" "output${parts:+.$last}"
    size=$((last + bytes))
}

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
    find_parts "$1"
    printf '%s\n' "${1##*/} $state $status $size $started $label"
}

# Prints START SIZE GAP_START GAP_END DIRECTORY, a NUL, and the bytes of one part from START on, up to offset $2. START
# is $1, or the end of the gap if $1 is in it.
read_part() {
    find_parts "$job"
    from=$1 gap_start=0 gap_end=0 base=0 name=output
    if [ "$parts" ]; then
        measure "$job" output
        gap_start=$bytes gap_end=$last
        for part in $parts; do [ "$part" -ge "$gap_end" ] || gap_end=$part; done
        [ "$from" -lt "$gap_start" ] || [ "$from" -ge "$gap_end" ] || from=$gap_end
        for part in $parts; do
            [ "$part" -gt "$from" ] || [ "$part" -lt "$base" ] || base=$part name=output.$part
        done
    fi
    printf '%s\000' "$from $size $gap_start $gap_end $job"
    count=$((($2 < size ? $2 : size) - from)) skip=$((from - base))
    [ "$count" -gt 0 ] || return 0
    # dd seeks, where busybox's tail would read all that it skips.
    {
        dd bs=65536 skip=$((skip / 65536)) count=$((count / 65536 + 2)) 2>/dev/null |
            tail -c "+$((skip % 65536 + 1))" | head -c "$count"
    } <"$job/$name" || [ ! -e "$job/$name" ]
}

# The job's first process, in a session of its own. It prints its id, then runs the script that is on its stdin. Its
# text is one line, because is_running reads no further.
#
# The script gets a pipe and not the file, which "echo >/dev/stderr" would truncate. The status waits under the tag's
# name until the pipe is drained, or for a second if a background child holds it open.
#
# The pipe is copied by dd, which writes each read at once and, unlike head, never reads more than it writes. Each dd
# may fill the room that is left, in the present part and under the cap. With less than 8 blocks of room, a new part
# begins or the oldest is deleted. The parameters are then the offsets of the parts. If the loop cannot go on, as at the
# process limit, cat takes over, so that the job's writes never fail.
# shellcheck disable=SC2016
{
    publish='mv "$2/$1" "$2/status"'
    run='trap : HUP INT QUIT TERM USR1 USR2; sh -s 4>&1 >/dev/null; echo $? >"$2/$1"; exec >/dev/null'
    backstop='[ -e "$2/killed" ] || { sleep 1; '$publish'; }'
    begin='cd "$2" || exit; cap=$3 limit=$(($3 / 2)) file=output base=0 size=0 gone=0; set --; exec >>"$file"'
    rotate='base=$((base + size)) size=0 limit=$((cap / 8)); file=output.$base; set -- "$@" $base; exec >>"$file"'
    drop='rm -f "output.$1"; gone=$((gone + $2 - $1)); shift'
    copy='dd bs=65536 count=$((room < free ? room : free)) || exec cat >/dev/null'
    # A file that is gone was deleted with its job. One that has not grown means that the pipe has ended.
    grown='[ -e "$file" ] || [ ! -x . ] || exec cat >/dev/null; row=$(ls -dn "$file") || exit'
    grown=$grown'; fifth() { now=$5; }; fifth $row; [ "$now" -ne "$size" ] || exit; size=$now'
    room='room=$(((limit - size) / 65536)) free=$(((cap - base - size + gone) / 65536))'
    step="$room; if [ \$room -lt 8 ]; then $rotate; elif [ \$free -lt 8 ]; then $drop; else $copy; $grown; fi"
    record="trap '' HUP INT QUIT TERM USR1 USR2; trap 'exec cat' EXIT; $begin; while :; do $step; done"
    keeper='trap : HUP INT QUIT TERM USR1 USR2; echo $$; exec >/dev/null; '"{ $run; $backstop & } | { $record; }; $publish"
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

# Starts a program in a new session, and returns. With "&" it would ignore SIGINT and SIGQUIT, which no shell can undo.
# The first setsid makes the second lead a process group, and a setsid that leads one forks.
detach() {
    if command -v setsid >/dev/null; then
        exec setsid setsid "$@"
    else
        exec perl -MPOSIX -e 'exit if fork // die; setsid; exec @ARGV' "$@"
    fi
}

[ -z "$3" ] || reopen "$job"

case $2 in
start) # ID TAG STARTED LABEL CAP, with the script on stdin
    script=$(cat) || exit
    ! is_running "$job" || exit 71
    (umask 077 && rm -rf "$job" && mkdir -p "$job" && : >"$job/output") || exit
    forget_old
    pid=$(
        exec 2>/dev/null
        printf '%s\n' "$script" | detach sh -c "$keeper" mikan-job "$4" "$job" "$7"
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
find) # ID...
    shift 2
    for id; do describe "$jobs/$id"; done
    ;;
busy)
    for job in "$jobs"/*; do ! is_running "$job" || exit 71; done
    ;;
get)
    [ -s "$job/about" ] || exit 70
    describe "$job"
    ;;
output) # ID OFFSET END
    [ -s "$job/about" ] || exit 70
    read_part "$4" "$5"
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
signal) # ID NAME
    [ -s "$job/about" ] || exit 70
    ! is_running "$job" || kill -"$4" "-$pid"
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
