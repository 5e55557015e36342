# shellcheck shell=bash disable=SC2034 # scripts/rig reads these variables
# A current Linux host in QEMU: Debian 13 with cgroup v2, systemd, Docker, Podman, bubblewrap, sshd, this machine's JDK as
# /opt/jdk, and the ordinary user dev. No engine starts by itself, and every start boots the same cached image.
#
#   scripts/rig in vm ssh -F $RUN/ssh_config [-l root] vm COMMAND
#
# /opt/busybox.tar is a root file system for "docker import". MIKAN_VM_SUITE=forky boots the next Debian instead.

packages=(busybox-static e2fsprogs mmdebstrap openssh-client qemu-system-x86 qemu-utils)
ready_seconds=600
on_request_only=yes
suite=${MIKAN_VM_SUITE:-trixie}
image=$CACHE_DIR/vm-$suite
guest_packages=(
  linux-image-amd64 initramfs-tools zstd kmod udev systemd systemd-sysv dbus dbus-user-session libpam-systemd
  openssh-server mount passwd login iproute2 procps curl jq ca-certificates busybox-static bubblewrap apparmor
  docker.io docker-cli iptables nftables uidmap passt podman crun netavark aardvark-dns catatonit
)

rig_prepare() {
  use_jdk
  locked "vm-$suite" make_image
  install -m 600 "$image/id_ed25519" "$image/known_hosts" "$RUN"
  qemu-img create -q -f qcow2 -F raw -b "$image/root.img" "$RUN/disk.qcow2"
  cat >"$RUN/ssh_config" <<EOF
Host vm
  HostName 127.0.0.1
  User dev
  IdentityFile $RUN/id_ed25519
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile $RUN/known_hosts
  HostKeyAlias vm
  StrictHostKeyChecking yes
  BatchMode yes
EOF
}

# The image is made again when the recipe below or the JDK changes.
make_image() {
  local root=$image/root recipe
  recipe=$({ echo "${guest_packages[*]}"; declare -f make_image configure_guest; cat "$JAVA_HOME/release"; } | cksum)
  [[ $(cat "$image/recipe" 2>/dev/null) != "$recipe" ]] || return 0
  rm -rf --one-file-system "$image"
  mkdir -p "$image"
  echo "Making a Debian $suite machine in $image." >&2
  # An initrd with only the drivers that QEMU needs is quicker to make and to boot.
  # shellcheck disable=SC2016 # mmdebstrap gives a hook the root as $1
  TMPDIR=$image unshare --mount mmdebstrap --quiet --mode=root --variant=apt --include="${guest_packages[*]}" \
    --aptopt='Acquire::Check-Valid-Until "false"' --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --essential-hook='cd "$1" && mkdir -p etc/initramfs-tools/conf.d usr/share/initramfs-tools/modules.d &&
      echo MODULES=list >etc/initramfs-tools/conf.d/vm &&
      printf "%s\n" virtio_pci virtio_blk ext4 >usr/share/initramfs-tools/modules.d/vm' \
    "$suite" "$root" "$(debian_mirror)"
  configure_guest "$root"
  mv "$root"/boot/vmlinuz-* "$image/kernel"
  mv "$root"/boot/initrd.img-* "$image/initrd"
  mke2fs -q -t ext4 -E lazy_itable_init=0 -d "$root" "$image/root.img" 12G >/dev/null
  rm -rf --one-file-system "$root"
  echo "$recipe" >"$image/recipe"
}

configure_guest() {
  local root=$1 unit
  local -x SYSTEMD_LOG_LEVEL=err
  put() { mkdir -p "$root${1%/*}" && rm -f "$root$1" && printf '%s\n' "${@:2}" >"$root$1"; }
  put /etc/hostname vm
  put /etc/hosts '127.0.0.1 localhost vm' '::1 localhost'
  put /etc/resolv.conf 'nameserver 127.0.0.1'
  put /etc/fstab '/dev/vda / ext4 rw,noatime 0 0'
  put /etc/apt/sources.list
  # QEMU's own addresses. pasta needs a default route, although this one leads nowhere.
  put /etc/systemd/network/vm.network '[Match]' Name=eth0 '[Network]' Address=10.0.2.15/24 Gateway=10.0.2.2 \
    IPv6AcceptRA=no LinkLocalAddressing=no
  put /etc/systemd/system.conf.d/slow.conf '[Manager]' DefaultTimeoutStartSec=600 DefaultDeviceTimeoutSec=600

  chroot "$root" useradd --create-home --uid 1000 --shell /bin/bash --groups docker dev
  put /var/lib/systemd/linger/dev
  ssh-keygen -q -t ed25519 -N '' -C '' -f "$image/id_ed25519"
  put /etc/ssh/authorized_keys "$(<"$image/id_ed25519.pub")"
  put /etc/ssh/sshd_config.d/vm.conf 'AuthorizedKeysFile /etc/ssh/authorized_keys' 'PasswordAuthentication no' \
    'HostKey /etc/ssh/ssh_host_ed25519_key' 'LoginGraceTime 600'
  echo "vm $(<"$root/etc/ssh/ssh_host_ed25519_key.pub")" >"$image/known_hosts"

  chroot "$root" systemctl --quiet enable systemd-networkd.service
  chroot "$root" systemctl --quiet disable docker.service docker.socket containerd.service \
    podman{,-restart,-auto-update}.service podman.socket
  for unit in systemd-networkd-wait-online.service e2scrub_reap.service ldconfig.service getty.target \
    {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim,podman-auto-update}.timer; do
    ln -sf /dev/null "$root/etc/systemd/system/$unit"
  done

  make_busybox_root
  tar -C "$RUN/busybox" -cf "$root/opt/busybox.tar" .
  cp -rL "$JAVA_HOME" "$root/opt/jdk"
}

rig_run() {
  # Nehalem has no AVX, which costs more to emulate than it saves.
  exec qemu-system-x86_64 -accel tcg,thread=multi -machine q35 -cpu Nehalem -smp 2 -m 3G \
    -nodefaults -display none -no-reboot -serial stdio -kernel "$image/kernel" -initrd "$image/initrd" \
    -append 'root=/dev/vda rw console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off nowatchdog no_timer_check tsc=reliable' \
    -drive file=disk.qcow2,if=virtio,cache=unsafe -device virtio-rng-pci \
    -nic user,model=virtio-net-pci,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:22-:22
}

# A machine that is "degraded" has booted too.
rig_ready() {
  nsenter -t "$(init_pid)" -n ssh -F "$RUN/ssh_config" -o ConnectTimeout=10 -l root vm \
    'systemctl is-system-running --wait; true'
}
