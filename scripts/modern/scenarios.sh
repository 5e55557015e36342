# shellcheck shell=bash disable=SC2016 # the sandbox's shell expands them
# What every managed mode must do on cgroup v2. Each function needs a server that was started with $LIMITED.
# shellcheck source=scripts/modern/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

LIMITED='{"cpus": 1, "memory": "96m", "boost": {"cpus": 1.5, "memory": "192m"}}'
MIB=1048576

# Prints a sandbox's CPU quota, memory, swap and processes, as its cgroup has them.
cgroup_of() {
  output "$1" 'cd /sys/fs/cgroup && echo $(cut -d " " -f 1 cpu.max) $(cat memory.max memory.swap.max pids.max)'
}

# Prints each quota under 1,000 CPUs that binds a process of the VM. A sandbox sees only the lowest of these groups.
quotas_above() {
  local group
  group=$(cut -d : -f 3 "/proc/$1/cgroup") || echo "no process '$1'"
  while [[ $group ]]; do
    awk '$1 != "max" && $1 < 1000 * $2' "/sys/fs/cgroup$group/cpu.max"
    group=${group%/*}
  done
}

limits_and_boost() {
  step 'limits and boost'
  expect 'the configured limits' "100000 $((96 * MIB)) 0 1024" "$(cgroup_of a)"
  output a 'touch /tmp/same; ! (echo max >/sys/fs/cgroup/memory.max) 2>/dev/null'
  contains 'the reply to a boost' 192m "$(chat a '/pi-sandbox boost')"
  expect 'the boosted limits' "150000 $((192 * MIB)) 0 1024" "$(cgroup_of a)"
  expect "the neighbour's limits" "100000 $((96 * MIB)) 0 1024" "$(cgroup_of b)"
  expect 'the status' "true $((192 * MIB))" "$(api GET a | jq -j '.boosted, " ", .limits.memoryBytes')"

  step 'a request for less than is in use'
  output a 'head -c 50000000 /dev/zero >/dev/shm/held'
  contains 'the refusal' 'First end some of its processes' "$(api PUT a/limits '{"memory": "32m"}')"
  output a 'test -e /tmp/same && rm /dev/shm/held'
  expect 'the granted limit' $((64 * MIB)) "$(api PUT a/limits '{"cpus": 0.5, "memory": "64m"}' | jq .limits.memoryBytes)"
  expect 'the requested limits' "50000 $((64 * MIB)) 0 1024" "$(cgroup_of a)"

  contains "the reply of the agent's tool" 128m "$(tool a sandbox '{"action": "set", "memory": "128m"}')"
  expect "the agent's limits" "50000 $((128 * MIB)) 0 1024" "$(cgroup_of a)"

  api POST a/stop >/dev/null
  expect 'the limits after a stop' "100000 $((96 * MIB)) 0 1024" "$(cgroup_of a)"
}

greedy_neighbour() {
  local job deadline count
  step 'out of memory'
  output b 'touch /tmp/alive'
  expect 'the outcome' out_of_memory "$(run a 'tail /dev/zero' | jq -r .outcome)"
  expect 'a plain kill' 137 "$(run a 'kill -KILL $$' | jq -r .exitCode)"
  expect 'the next command' next "$(output a 'echo next')"

  step 'all processes'
  settings '{"memory": "900m"}'
  output a 'sleep 901 >/dev/null 2>&1 &'
  expect 'the CPU quotas that a lifted limit leaves' '' "$(quotas_above "$(pgrep -fx 'sleep 901')")"
  expect 'the status' null "$(api GET a | jq .limits.cpus)"
  job=$(api POST a/jobs '{"command": "(i=0; while [ $((i += 1)) -lt 1100 ]; do sleep 900 & done); : >full; exec sleep 900"}')
  contains 'the job' '"running"' "$job"
  deadline=$((SECONDS + 300))
  until [[ -e $workspace/a/full ]]; do
    ((SECONDS < deadline)) || fail "the job did not end its forks"
    sleep 1
  done
  count=$(pgrep -cfx 'sleep 900' || true)
  ((count > 900 && count <= 1024)) || fail "the sandbox has $count processes"
  expect 'the neighbour' 50 "$(output b 'test -e /tmp/alive && for i in $(seq 50); do sleep 1 & echo; done | wc -l')"
  expect 'the state after a stop' stopped "$(api POST a/stop >/dev/null && api GET a | jq -r .state)"
  expect 'the processes after a stop' 0 "$(pgrep -cfx 'sleep 900' || true)"
  settings "$LIMITED"
}

isolation() {
  step 'isolation'
  api PUT a/vault/env/SECRET 'only-for-a' >/dev/null
  expect 'its own secret' only-for-a "$(output a 'echo mine >file; sleep 777 >/dev/null 2>&1 & echo $SECRET')"
  expect "the owner of a command's file" "$(stat -c %u "$workspace")" "$(stat -c %u "$workspace/a/file")"
  expect "the neighbour's view" '' "$(output b 'echo $SECRET; ls /workspace/a 2>/dev/null; grep -ls "77[7]" /proc/[0-9]*/cmdline; true')"
  expect 'the privileges' '0000000000000000 1 2' \
    "$(output a 'echo $(grep -E "^(CapEff|NoNewPrivs|Seccomp):" /proc/self/status | cut -f 2)')"
}

# The host that is allowed is a web server on the VM's loopback.
filtered_network() {
  local web
  step 'the filtered network'
  mkdir site
  echo reached >site/index.html
  busybox httpd -f -p 127.0.0.1:8080 -h site >/dev/null 2>&1 &
  web=$!
  settings '{"network": "filtered", "egress": {"allow": ["allowed.example.com"],
    "hosts": {"allowed.example.com": "127.0.0.1:8080", "other.example.com": "127.0.0.1:8080"}}}'
  api PUT 'c/vault/env/TOKEN?host=allowed.example.com' 'the-real-value' >/dev/null
  expect 'an allowed host' reached "$(output c 'busybox wget -qO- http://allowed.example.com/')"
  contains 'another host' other.example.com "$(run c 'busybox wget -qO- http://other.example.com/' | jq -r 'select(.exitCode != 0) | .notices[]')"
  output c '! busybox wget -qO- http://127.0.0.1:8080/ 2>/dev/null'
  contains 'a bound secret' mikan_ "$(output c 'echo $TOKEN')"
  kill "$web"
  settings "$LIMITED"
}

idle_stop() {
  local deadline=$((SECONDS + 200))
  step 'idle stop'
  output b 'echo kept >~/file'
  settings '{"idleTimeout": "5s"}'
  until [[ $(api GET b | jq -r .state) == stopped ]]; do
    ((SECONDS < deadline)) || fail 'the idle sandbox was not stopped'
    sleep 2
  done
  settings "$LIMITED"
  expect 'the home after an idle stop' kept "$(output b 'cat ~/file')"
}

snapshot() {
  step 'a snapshot'
  output b 'echo before >saved'
  api POST b/snapshots '{"name": "one"}' | jq -e .name >/dev/null
  output b 'rm saved'
  api POST b/snapshots/one/restore | jq -e .notices >/dev/null
  expect 'the restored file' before "$(output b 'cat saved')"
}

spare_waits() {
  curl -sS -H @<(echo "Authorization: Bearer $token") http://127.0.0.1:8181/metrics | grep '^mikan_spares 1'
}

spare() {
  local directory
  step 'a spare'
  settings "$(jq -c '.spares = 1' <<<"$LIMITED")"
  await 200 spare_waits
  directory=$(stat -c %i "$workspace"/.mikan-spare--*)
  expect 'the working directory' /workspace/s "$(output s pwd)"
  expect "the spare's directory" "$directory" "$(stat -c %i "$workspace/s")"
  expect "the spare's limits" "$(cgroup_of b)" "$(cgroup_of s)"
  settings "$LIMITED"
  api DELETE 's?purge=true' >/dev/null
}

# all_scenarios MODE
all_scenarios() {
  new_installation
  workspace=$PWD/workspace
  settings "$LIMITED"
  serve "$1"
  limits_and_boost
  greedy_neighbour
  isolation
  snapshot
  filtered_network
  idle_stop
}

purge_all() {
  local conversation
  for conversation in a b c; do
    api DELETE "$conversation?purge=true" >/dev/null
  done
  expect 'what a purge leaves' '' "$(find "$workspace" -maxdepth 1 -name '[abc]')"
}
