# shellcheck shell=bash
# What the checks of scripts/modern share. A JVM starts slowly under emulation, so each check starts one "mikan serve"
# and talks to it with curl.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# in_vm USER FUNCTION [PREFIX...]: runs a function of the present check in the VM, behind a command such as systemd-run.
in_vm() {
  ssh -F "$MIKAN_RIG_DIR/vm/ssh_config" -l "$1" vm "${@:3}" "/opt/tests/scripts/modern/checks/${0##*/}" "$2"
}

step() {
  printf '[%d s] %s\n' "$SECONDS" "$*"
}

# contains WHAT WANTED FOUND: fails a check unless the third has the second in it.
contains() {
  [[ $3 == *"$2"* ]] || fail "$1: expected to find '$2' in '$3'"
}

# Enters a new directory, which holds the state and the workspace.
new_installation() {
  cd "$(mktemp -d "$HOME/check.XXXXXX")" || exit
  mkdir -m 700 state
  export MIKAN_STATE_DIR=$PWD/state MIKAN_JAVA_OPTS=-XX:TieredStopAtLevel=1
}

# settings JSON: writes what goes under "sandbox".
settings() {
  echo "{\"sandbox\": $1}" >"$MIKAN_STATE_DIR/settings.new"
  chmod 644 "$MIKAN_STATE_DIR/settings.new"
  mv "$MIKAN_STATE_DIR/settings.new" "$MIKAN_STATE_DIR/settings.json"
}

# serve MODE: starts a server, which ends with the check.
serve() {
  /opt/mikan/bin/mikan serve "--sandbox=$1" --listen=127.0.0.1:8181 "$PWD/workspace" >serve.log 2>&1 &
  server=$!
  trap 'kill "$server" 2>/dev/null && wait "$server" || true; cat serve.log' EXIT
  await_server
}

await_server() {
  local deadline=$((SECONDS + 400))
  until curl -sf -o /dev/null http://127.0.0.1:8181/health; do
    ((SECONDS < deadline)) || fail "the server did not come up"
    sleep 2
  done
  token=$(<"$MIKAN_STATE_DIR/api-token")
}

# api METHOD CONVERSATION[/ROUTE] [BODY]
api() {
  curl -sS --max-time 300 -X "$1" -H @<(echo "Authorization: Bearer $token") -H 'Content-Type: application/json' \
    -H "Accept: ${accept:-application/json}" ${3:+--data-binary "$3"} "http://127.0.0.1:8181/v1/conversations/$2"
}

# run CONVERSATION SCRIPT [SECONDS]: prints the result as JSON.
run() {
  api POST "$1/exec" "$(jq -n --arg script "$2" --argjson limit "${3:-200}" '{command: $script, timeoutSeconds: $limit}')"
}

# output CONVERSATION SCRIPT: prints the stdout of a command that must succeed, or else its whole result.
output() {
  local result
  result=$(run "$@")
  jq -ej 'select(.exitCode == 0) | .stdout' <<<"$result" || { echo "'$2' gave $result" && false; }
}

# tool CONVERSATION NAME ARGUMENTS: calls one of the agent's tools.
tool() {
  accept='application/json, text/event-stream' api POST "$1/mcp" \
    "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\", \"params\": {\"name\": \"$2\", \"arguments\": $3}}"
}

# chat CONVERSATION TEXT: prints the reply to an administrator.
chat() {
  api POST "$1/chat" "$(jq -n --arg text "$2" '{text: $text, private: true, admin: true}')" | jq -r .reply
}
