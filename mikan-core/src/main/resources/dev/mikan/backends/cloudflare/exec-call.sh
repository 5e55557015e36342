# shellcheck shell=sh
# Runs a command exactly over POST /exec, which has no stdin, returns only text, may leave a timed-out process running
# and may run one call at a time. So every call is short: the command runs apart from them, and mikan asks after it.
#
# Arguments: VERB ID ..., with this script's own text in $mikan_self. Bytes arrive as base64 in MIKAN_PIECE_0 and so on,
# because the SDK logs a call's command but not its variables. An answer is a line "ID STATE ...", and then a line of
# base64 for each stream. All variables begin with mikan_, so that none that the guest exports is changed.

mikan_verb=$1 mikan_id=$2
mikan_dir=/tmp/.mikan-$mikan_id
shift 2

mikan_answer() {
    echo "$mikan_id $*"
}

# mikan_receive PIECES: adds to the payload, which is the script and then its input.
mikan_receive() {
    for mikan_tool in base64 cat grep head mkfifo setsid sleep tail tr wc; do
        command -v "$mikan_tool" >/dev/null || { mikan_answer missing "$mikan_tool" && exit; }
    done
    [ "${MIKAN_PIECE_0-}" ] || [ "$1" = 0 ] || { mikan_answer deaf && exit; }
    [ -d "$mikan_dir" ] || mkdir -m 700 "$mikan_dir" || exit
    mikan_n=0
    while [ "$mikan_n" -lt "$1" ]; do
        eval "printf %s \"\$MIKAN_PIECE_$mikan_n\"; unset MIKAN_PIECE_$mikan_n"
        mikan_n=$((mikan_n + 1))
    done >"$mikan_dir/text"
    base64 -d <"$mikan_dir/text" >>"$mikan_dir/payload" && rm "$mikan_dir/text" || exit
}

# mikan_send STREAM OFFSET BYTES
mikan_send() {
    tail -c "+$(($2 + 1))" "$mikan_dir/$1" | head -c "$3" | base64 | tr -d '\n'
    echo
}

# mikan_report TICKS BYTES: waits up to TICKS hundredths of a second for the end, and sends the first BYTES of each
# stream. When that is all, nothing is left to fetch or to drop.
mikan_report() {
    read -r mikan_supervisor <"$mikan_dir/supervisor" || { mikan_answer gone && exit; }
    : >"$mikan_dir/asked"
    mikan_n=0
    until [ -e "$mikan_dir/ended" ]; do
        if ! kill -0 "$mikan_supervisor" || grep -qs ') Z ' "/proc/$mikan_supervisor/stat"; then
            [ -e "$mikan_dir/ended" ] || { mikan_answer gone && rm -rf "$mikan_dir" && exit; }
        fi
        [ "$mikan_n" -lt "$1" ] || { mikan_answer running && exit; }
        sleep 0.01
        mikan_n=$((mikan_n + 1))
    done
    read -r mikan_state <"$mikan_dir/ended"
    for mikan_flag in full stopped late abandoned nocwd; do
        [ ! -e "$mikan_dir/$mikan_flag" ] || mikan_state=$mikan_flag
    done
    mikan_answer "$mikan_state"
    mikan_send out 0 "$2"
    mikan_send err 0 "$2"
    [ "$(wc -c <"$mikan_dir/out")" -gt "$2" ] || [ "$(wc -c <"$mikan_dir/err")" -gt "$2" ] || rm -rf "$mikan_dir"
} 2>/dev/null

# mikan_stop WHY: ends the command's tree, unless it has ended by itself.
mikan_stop() {
    until [ -s "$mikan_dir/leader" ]; do
        [ -d "$mikan_dir" ] && [ ! -e "$mikan_dir/ended" ] || return 0
        sleep 0.01
    done
    [ ! -e "$mikan_dir/ended" ] || return 0
    : >"$mikan_dir/$1"
    read -r mikan_leader <"$mikan_dir/leader"
    mikan_end_tree "$mikan_leader" "$mikan_id"
}

# mikan_watch SECONDS: ends the command if mikan cannot, at its timeout (0 for none) or two minutes after mikan last
# asked. Then it clears what mikan never fetched.
mikan_watch() {
    mikan_age=0 mikan_silence=0
    while sleep 1 && [ -d "$mikan_dir" ]; do
        mikan_age=$((mikan_age + 1)) mikan_silence=$((mikan_silence + 1))
        [ ! -e "$mikan_dir/asked" ] || { rm "$mikan_dir/asked" && mikan_silence=0; }
        [ "$mikan_age" != "$1" ] || mikan_stop late
        [ "$mikan_silence" != 120 ] || mikan_stop abandoned
        [ "$mikan_silence" != 3600 ] || rm -rf "$mikan_dir"
    done
}

# mikan_spool STREAM BLOCKS: the command gets a pipe and not the file, which "echo >/dev/stderr" would truncate.
mikan_spool() {
    trap '' XFSZ
    ulimit -f "$2"
    cat <"$mikan_dir/$1.pipe" >>"$mikan_dir/$1" || : >"$mikan_dir/full"
}

# mikan_seal STREAM FD: marks where the command's output ends, since a background child may hold the pipe open.
mikan_seal() {
    mikan_size=$(wc -c <"$mikan_dir/$1")
    (printf %s "<$mikan_id>" >&"$2")
    until tail -c "+$((mikan_size + 1))" "$mikan_dir/$1" | LC_ALL=C grep -qF "<$mikan_id>"; do
        if [ ! -d "$mikan_dir" ] || [ -e "$mikan_dir/full" ]; then break; fi
        sleep 0.01
    done
}

# mikan_supervise SECONDS BLOCKS. The script, which holds the secrets, is deleted before the command begins.
mikan_supervise() {
    mikan_watch "$1" &
    mikan_spool out "$2" &
    mikan_spool err "$2" &
    exec 3>"$mikan_dir/out.pipe" 4>"$mikan_dir/err.pipe"
    # shellcheck disable=SC2016 # for the new shell
    MIKAN_RUN=$mikan_dir setsid sh -c 'exec 2>&4 4>&-; echo $$ >"$MIKAN_RUN/leader"
        eval "$(cat "$MIKAN_RUN/script"; rm "$MIKAN_RUN/script")"' <"$mikan_dir/in" >&3 3>&-
    echo "exited $?" >"$mikan_dir/status"
    mikan_seal out 3
    mikan_seal err 4
    mv "$mikan_dir/status" "$mikan_dir/ended"
}

# A container loses its files when it sleeps, projected credentials among them. This file tells one life from the next.
mikan_life=/tmp/.mikan-life

case $mikan_verb in
wake) # SANDBOX ID
    mikan_claim "$1" "$2" || { mikan_answer taken && exit; }
    (set -C && echo "$mikan_id" >"$mikan_life") 2>/dev/null
    mikan_answer awake "$(cat "$mikan_life")"
    ;;
put)
    mikan_receive "$1"
    mikan_answer ok
    ;;
start) # PIECES PAYLOAD_BYTES SCRIPT_BYTES SECONDS BLOCKS BYTES LIFE
    [ "$(cat "$mikan_life" 2>/dev/null)" = "$7" ] || { mikan_answer restarted && rm -rf "$mikan_dir" && exit; }
    mikan_receive "$1"
    [ "$(wc -c <"$mikan_dir/payload")" -eq "$2" ] || { mikan_answer gone && rm -rf "$mikan_dir" && exit; }
    head -c "$3" "$mikan_dir/payload" >"$mikan_dir/script" &&
        tail -c "+$(($3 + 1))" "$mikan_dir/payload" >"$mikan_dir/in" &&
        rm "$mikan_dir/payload" && : >"$mikan_dir/out" && : >"$mikan_dir/err" &&
        mkfifo "$mikan_dir/out.pipe" "$mikan_dir/err.pipe" || exit
    # The second setsid must fork, so no "&" is needed, which would make the command ignore INT and QUIT.
    # shellcheck disable=SC2016,SC2154 # for the new shell; the caller sets mikan_self
    mikan_supervisor=$(setsid setsid sh -c 'echo $$; exec >/dev/null; mikan_self=$1; shift; eval "$mikan_self"' \
        sh "$mikan_self" supervise "$mikan_id" "$4" "$5" </dev/null 2>/dev/null)
    echo "$mikan_supervisor" >"$mikan_dir/supervisor"
    mikan_report 20 "$6"
    ;;
supervise) mikan_supervise "$@" ;;
ask) mikan_report 0 "$1" ;;
stop)
    mikan_stop stopped
    mikan_report 200 "$1"
    ;;
read)
    : >"$mikan_dir/asked" && mikan_answer ok && mikan_send "$@"
    ;;
drop)
    rm -rf "$mikan_dir"
    mikan_answer ok
    ;;
esac
