# shellcheck shell=bash disable=SC2016 # the sandbox's shell expands them
# A sample of what users keep in a state directory and a workspace. One program writes it, and another must find it
# whole. Source server.sh first.

# The ids are listed in the order of their first use, which decides who owns a plain key.
SAMPLE_IDS=(D123 d123)

# prepare_sample PROGRAM STATE: what must be there before a server starts.
prepare_sample() {
  printf %s 'for the team' | "$1" vault set TEAM_TOKEN --shared team --state-dir="$2"
  cat >"$2/settings.json" <<'JSON'
{"sandbox": {"cpus": 0.5, "memory": "64m", "boost": {"cpus": 1, "memory": "128m"}, "idleTimeout": "1h",
             "defaultSharedVault": "team"}}
JSON
}

# Writes the sample through the running server. What is random, or hashed, is noted in the directory "sample".
write_sample() {
  local id
  mkdir -p sample
  echo "$TOKEN" >sample/operator-token
  for id in "${SAMPLE_IDS[@]}"; do
    call PUT "$id" /vault/env/OWNER "$id"
    call PUT "$id" /vault/env/NOTES $'one\n"two" #2'
    call PUT "$id" '/vault/files?name=deploy&target=~/.ssh/id_ed25519' "key of $id"
    run_in "$id" 'echo "file of $OWNER" > note; chmod 750 note; ln note hard; ln -s note soft
      echo "home of $OWNER" > ~/profile; pwd' >"sample/$(file_name "$id").directory"
    call GET "$id" '' | jq -r .key >"sample/$(file_name "$id").key"
  done
  call DELETE d123 /vault/env/TEAM_TOKEN
  run_in D123 'echo "likes tea" > ../MEMORY.md; echo brew > ../skills/tea; echo noon > ../events/lunch'
  call POST D123 /tokens | jq -r .token >sample/revoked-token
  call DELETE D123 /tokens
  call POST D123 /tokens | jq -r .token >sample/conversation-token
}

# Ids that differ only in case need two files, on any file system.
file_name() {
  cksum <<<"$1" | cut -d ' ' -f 1
}

# expect_sample WHEN WORKSPACE: the running server must have all of the sample, and work in that workspace.
expect_sample() {
  local i id team
  expect "$1: the operator's token" "$(<sample/operator-token)" "$TOKEN"
  # The last id goes first, so that it would take a key whose owner was forgotten.
  for ((i = ${#SAMPLE_IDS[@]} - 1; i >= 0; i--)); do
    id=${SAMPLE_IDS[i]} team='for the team'
    [[ $id != d123 ]] || team=removed
    expect "$1: what $id has" "$(<"sample/$(file_name "$id").directory")
$id, $team, one
\"two\" #2
key of $id
home of $id
file of $id
750 2" "$(run_in "$id" 'pwd; echo "$OWNER, ${TEAM_TOKEN-removed}, $NOTES"; cat ~/.ssh/id_ed25519; echo
      cat ~/profile soft; stat -c "%a %h" note')"
    expect "$1: the key of $id" "$(<"sample/$(file_name "$id").key")" "$(call GET "$id" '' | jq -r .key)"
  done
  expect "$1: the vault of D123" 'NOTES OWNER TEAM_TOKEN deploy ~/.ssh/id_ed25519' \
    "$(call GET D123 /vault | jq -r '[(.env | sort[]), (.files[] | .name, .target)] | join(" ")')"
  expect "$1: the shared files" 'likes tea brew noon' "$(run_in d123 'cat ../MEMORY.md ../skills/tea ../events/lunch' | xargs)"
  expect_token "$1" conversation-token D123 200
  expect_token "$1" conversation-token d123 403
  expect_token "$1" revoked-token D123 401

  run_in D123 "echo '$1' > latest; echo 'likes tea' > ../MEMORY.md; echo '$1' >> ../MEMORY.md"
  expect "$1: what the host sees of a command's writes" "$1, likes tea"$'\n'"$1" "$(<"$2/D123/latest"), $(<"$2/MEMORY.md")"
  run_in D123 'echo "likes tea" > ../MEMORY.md'
  expect "$1: conflict copies of MEMORY.md" '' "$(find "$2" -maxdepth 1 -name 'MEMORY.md.conflict-*')"
}

# expect_token WHEN FILE ID STATUS
expect_token() {
  expect "$1: the $2 for $3" "$4" "$(TOKEN=$(<"sample/$2") http GET "/v1/conversations/$3")"
}
