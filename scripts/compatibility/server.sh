# shellcheck shell=bash
# Runs one `mikan serve` at a time, calls it, and cleans up after it. Source releases.sh first.

# shellcheck disable=SC2034 # the checks read it
IMAGE=localhost/busybox:1
server_pid='' server_mode='' server_state=''

# Points mikan and docker at the tests' container engine, or skips the check.
use_engine() {
  require_programs docker
  DOCKER_HOST=$(test_engine) || skip 'there is no container engine'
  export DOCKER_HOST
}

# start_server PROGRAM MODE STATE WORKSPACE: sets $URL, and $TOKEN to the operator's token.
start_server() {
  trap clean_up_servers EXIT
  touch used-instances
  : >server.log
  "$1" serve --sandbox="$2" --state-dir="$3" --listen=127.0.0.1:0 "$4" >>server.log 2>&1 &
  server_pid=$! server_mode=$2 server_state=$3
  await 120 server_has_started_or_ended || true
  URL=$(grep -o -m 1 'http://127.0.0.1:[0-9]*' server.log) || fail "$1 did not start: $(<server.log)"
  TOKEN=$(<"$3/api-token")
}

server_has_started_or_ended() {
  grep -q 'http://127.0.0.1:' server.log || ! kill -0 "$server_pid"
}

stop_server() {
  kill "$server_pid"
  wait "$server_pid" || fail "the server ended badly: $(<server.log)"
  server_pid=''
  note_instance
}

# Notes whose containers to remove at the end, by when a check may have moved or deleted the state directory.
note_instance() {
  [[ $server_mode != image:* ]] || printf '%s\n' "$(<"$server_state/instance")" >>used-instances
}

clean_up_servers() {
  local instance
  [[ -z $server_pid ]] || { kill "$server_pid" && wait "$server_pid"; } || true
  [[ ! -f $server_state/instance ]] || note_instance
  sort -u used-instances | while read -r instance; do remove_containers "$instance"; done
}

# remove_containers INSTANCE: removes the containers and networks of one state directory.
remove_containers() {
  docker ps -aq --filter "label=dev.mikan.instance=$1" | xargs -r docker rm -f >/dev/null || true
  docker network ls -q --filter "label=dev.mikan.instance=$1" | xargs -r docker network rm >/dev/null || true
}

# list_containers STATE: prints the id and start time of each running container of a state directory.
list_containers() {
  docker ps -q --filter "label=dev.mikan.instance=$(<"$1/instance")" |
    xargs -r docker inspect --format '{{.Id}} {{.State.StartedAt}}' | sort
}

# http METHOD PATH [CURL OPTION...]: sends a request with $TOKEN, prints the status and leaves the body in "reply".
http() {
  : >reply
  curl -sS --noproxy '*' --max-time 120 -X "$1" -H "Authorization: Bearer $TOKEN" -o reply -w '%{http_code}' \
    "${@:3}" "$URL$2"
}

# call METHOD ID PATH [BODY]: calls a route of a conversation, which must succeed, and prints the reply.
call() {
  local status id=$2
  [[ $id != *[!a-zA-Z0-9-]* ]] || id=$(jq -rn --arg id "$id" '$id | @uri')
  status=$(http "$1" "/v1/conversations/$id$3" ${4+--data-binary "$4"})
  [[ $status == 2?? ]] || fail "$1 $3 for $2 gave $status: $(<reply)"
  cat reply
}

# run_in ID COMMAND: runs a command, which must succeed, and prints its output. The whole result stays in "reply".
run_in() {
  local result
  result=$(call POST "$1" /exec "$(jq -cn --arg command "$2" '{$command}')")
  jq -j 'if .exitCode == 0 then .stdout else "mikan: a command failed: \(.)\n" | halt_error end' <<<"$result"
}
