# shellcheck shell=sh
# mikan_resume [SESSION]: if a process of mikan's is stopped, kills that session's main group and continues
# every other process. Only for a container with a PID namespace of its own. It starts no process, so it works at the
# process limit.
#
# The engine starts mikan's shells, each in a new session, from outside the namespace. So a process is mikan's if its
# session's leader has parent 0, or is itself outside. Commands and jobs have other sessions.

# Sets state, parent and session from the stat file $1.
mikan_read_stat() {
    IFS= read -r stat <"$1" || return
    # shellcheck disable=SC2086 # the fields after the program's name
    set -- ${stat##*) }
    state=${1-} parent=${2-} session=${4-}
}

mikan_resume() {
    for file in /proc/[0-9]*/stat; do
        if ! mikan_read_stat "$file" || [ "$state" != T ]; then continue; fi
        if [ "$session" = 0 ] || { mikan_read_stat "/proc/$session/stat" && [ "$parent" = 0 ]; }; then
            [ "${1:-0}" -le 1 ] || kill -KILL "-$1"
            kill -CONT -1
            return
        fi
    done
} 2>/dev/null
