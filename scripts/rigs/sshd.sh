# shellcheck shell=bash disable=SC2034 # scripts/rig reads these variables
# A stand-in for a VM: OpenSSH in a small root of its own, with an empty /workspace and the users root and agent.
# It listens on the machine's 127.0.0.1, at the port in $RUN/port. A restart ends all its processes, like a reboot.
#
#   ssh -F $RUN/ssh_config vm COMMAND
#
# Each connection gets a new sshd, so a change to $RUN/vm/etc/ssh holds from the next one on.

packages=(openssh-server openssh-client socat)

rig_prepare() {
  local root=$RUN/vm port type
  mkdir -p "$root"/{dev,etc/ssh,home/agent,proc,root,run/sshd,tmp,usr,var/log,workspace}
  chmod 1777 "$root/tmp" "$root/workspace"
  chown 1000:1000 "$root/home/agent"
  printf '%s\n' 'root:*:0:0::/root:/bin/sh' 'agent:*:1000:1000::/home/agent:/bin/bash' \
    'sshd:*:100:65534::/run/sshd:/usr/sbin/nologin' >"$root/etc/passwd"
  printf '%s\n' 'root:x:0:' 'agent:x:1000:' 'nogroup:x:65534:' >"$root/etc/group"
  cp -a /etc/alternatives "$root/etc/"

  for type in ed25519 ecdsa; do
    ssh-keygen -q -t "$type" -N '' -C '' -f "$root/etc/ssh/host_$type"
  done
  ssh-keygen -q -t ed25519 -N '' -C '' -f "$RUN/id_ed25519"
  install -m 644 "$RUN/id_ed25519.pub" "$root/etc/ssh/authorized_keys"
  cat >"$root/etc/ssh/sshd_config" <<EOF
HostKey /etc/ssh/host_ed25519
HostKey /etc/ssh/host_ecdsa
AuthorizedKeysFile /etc/ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
UsePAM no
EOF

  # Below the range that the kernel hands out, so that it stays free over a restart.
  while port=$((20000 + RANDOM % 10000)) && [[ $(ss -Htan "sport = :$port") ]]; do :; done
  echo "$port" >"$RUN/port"
  echo "[127.0.0.1]:$port $(cat "$root/etc/ssh/host_ed25519.pub")" >"$RUN/known_hosts"
  cat >"$RUN/ssh_config" <<EOF
Host vm
  HostName 127.0.0.1
  Port $port
  User root
  IdentityFile $RUN/id_ed25519
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile $RUN/known_hosts
  StrictHostKeyChecking yes
  BatchMode yes
EOF
  # The listener goes back to the machine's network through this descriptor.
  exec 7</proc/self/ns/net
}

rig_run() {
  local name
  mount --bind vm vm
  for name in usr bin sbin lib lib64; do
    if [[ -L /$name ]]; then
      cp -P "/$name" vm/
    elif [[ -d /$name ]]; then
      mkdir -p "vm/$name"
      mount --bind -o ro "/$name" "vm/$name"
    fi
  done
  mount --rbind /dev vm/dev
  exec 8</proc/self/ns/net
  serve boot
}

# Only the listening socket is on the machine's network: each sshd, and all that it runs, is back in the rig's.
boot() {
  local sshd='nsenter --net=/proc/self/fd/8 env -i /usr/sbin/chroot vm /usr/sbin/sshd -i -E /var/log/sshd'
  unshare --pid --fork --kill-child --mount-proc="$RUN/vm/proc" catatonit -- nsenter --net=/proc/self/fd/7 \
    socat "TCP-LISTEN:$(cat port),bind=127.0.0.1,reuseaddr,fork,backlog=64" "EXEC:$sshd,nofork" &
  trap 'kill -KILL $!' TERM
  wait
}

rig_ready() {
  ssh -F "$RUN/ssh_config" vm true
}
