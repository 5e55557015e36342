# shellcheck shell=bash disable=SC2034 # scripts/rig reads these variables
# A single-node Kubernetes with real pods, exec, volumes and in-place resize, and the images localhost/debian:1 and
# localhost/busybox:1, which localhost/busybox:user runs as uid 1000.
# Its API is relayed to a loopback port of the machine; $RUN/kubeconfig signs
# in there as the administrator, and $RUN/kubectl is the client. Nothing in it enforces a NetworkPolicy;
# the tests of the filtered network stand in for that with firewall rules in its network namespace.

packages=(busybox-static containerd containernetworking-plugins iptables mmdebstrap openssl runc socat)
conda_packages=(kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd)
ready_seconds=240
node_address=10.250.0.1
export KUBECONFIG=$RUN/kubeconfig KUBECACHEDIR=$RUN/kubectl-cache

rig_prepare() {
  make_busybox_root
  make_debian_root
  mkdir "$RUN/pause"
  cp "$(command -v catatonit)" "$RUN/pause/pause"
  ln -s "$TOOLS/bin/kubectl" "$RUN/kubectl"
  (cd "$RUN" && make_keys) 2>/dev/null
  perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1")->sockport' >"$RUN/port"
  # The rig inherits this descriptor, by which its relay listens on the machine's loopback and yet ends with the rig.
  exec 8</proc/self/ns/net
}

make_keys() {
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30) subject
  openssl req -x509 "${key[@]}" -keyout ca.key -out ca.crt -subj /CN=rig-ca
  for subject in /CN=server /O=system:masters/CN=admin; do
    openssl req -x509 "${key[@]}" -keyout "${subject##*=}.key" -out "${subject##*=}.crt" -subj "$subject" \
      -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
      -addext "subjectAltName=IP:127.0.0.1,IP:$node_address,DNS:localhost,DNS:node1"
  done
  openssl genrsa -out accounts.key 2048
}

# import_image DIRECTORY|ARCHIVE NAME CONFIG: makes an image of one layer, with no engine.
import_image() {
  mkdir -p image
  rm -f image/layer.tar
  if [[ -d $1 ]]; then tar -C "$1" -cf image/layer.tar .; else ln -s "$1" image/layer.tar; fi
  printf '{"architecture": "%s", "os": "linux", "config": %s, "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' \
    "$(dpkg --print-architecture)" "$3" "$(sha256sum image/layer.tar | cut -d ' ' -f 1)" >image/config.json
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$2\"], \"Layers\": [\"layer.tar\"]}]" >image/manifest.json
  tar -C image -ch layer.tar config.json manifest.json | ctr -a containerd.sock -n k8s.io images import -
}

# The kubelet insists on these values. It gets copies that hold them, and the machine's own stay as they are.
fake_tunables() {
  local setting
  mkdir sysctl
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"sysctl/${setting//\//.}"
    mount --bind "sysctl/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
}

# The host-path provisioner always writes to /tmp/hostpath_pv, so the rig gets a /tmp of its own.
make_tmp_private() {
  local directory
  mkdir tmp
  for directory in "$RUN" "$TOOLS"; do
    if [[ $directory == /tmp/* ]]; then
      mkdir -p "$RUN$directory"
      mount --bind "$directory" "$RUN$directory"
    fi
  done
  mount --rbind tmp /tmp
  # The kubelet's mounts must propagate, which they do within this namespace only.
  mount --bind "$RUN" "$RUN"
  mount --make-rshared "$RUN"
  cd "$RUN" || return
}

write_configuration() {
  cat >kubeconfig <<EOF
{"apiVersion": "v1", "kind": "Config", "current-context": "rig",
 "clusters": [{"name": "rig", "cluster": {"server": "https://127.0.0.1:$port", "certificate-authority": "$RUN/ca.crt"}}],
 "users": [{"name": "admin", "user": {"client-certificate": "$RUN/admin.crt", "client-key": "$RUN/admin.key"}}],
 "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "admin"}}]}
EOF
  mkdir cni
  cat >cni/10-rig.conflist <<EOF
{"cniVersion": "1.0.0", "name": "rig", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
 "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
EOF
  cat >containerd.toml <<EOF
version = 2
root = "$RUN/containerd/root"
state = "$RUN/containerd/state"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.zfs", "io.containerd.snapshotter.v1.btrfs"]
[grpc]
address = "$RUN/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true # root may lack CAP_SYS_RESOURCE
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$RUN/cni"
EOF
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$RUN/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /$CGROUP
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: $RUN/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
tlsCertFile: $RUN/server.crt
tlsPrivateKeyFile: $RUN/server.key
authentication: {x509: {clientCAFile: $RUN/ca.crt}}
EOF
}

rig_run() {
  local port
  port=$(<port)
  nsenter --net=/proc/self/fd/8 socat "TCP-LISTEN:$port,bind=127.0.0.1,reuseaddr,fork,nodelay,backlog=256" \
    UNIX-CONNECT:api.sock 2>relay.log &
  exec 8<&-
  socat UNIX-LISTEN:api.sock,fork,backlog=256 "TCP:127.0.0.1:$port,nodelay" 2>>relay.log &

  hostname node1
  ip link add node0 type bridge
  ip addr add "$node_address/32" dev node0
  ip link set node0 up
  # Opened now, because the cache may lie under /tmp.
  exec 7<"$DEBIAN_ROOT"
  make_system_private
  fake_tunables
  make_tmp_private
  write_configuration

  # In sessions of their own, the busy ones each get a share of the CPU on a loaded machine.
  setsid containerd --config containerd.toml >containerd.log 2>&1 &
  etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 >etcd.log 2>&1 &
  serve setsid kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port "$port" --advertise-address "$node_address" \
    --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC \
    --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://localhost --kubelet-preferred-address-types InternalIP \
    --kubelet-client-certificate admin.crt --kubelet-client-key admin.key --kubelet-certificate-authority ca.crt \
    >apiserver.log 2>&1 &

  await 60 ctr -a containerd.sock version
  import_image pause localhost/pause:1 '{"Cmd": ["/pause", "-P"]}'
  import_image busybox localhost/busybox:1 '{"Cmd": ["/bin/sh"], "Env": ["PATH=/bin"]}'
  import_image busybox localhost/busybox:user '{"Cmd": ["/bin/sh"], "Env": ["PATH=/bin"], "User": "1000:1000"}'
  import_image /proc/$$/fd/7 localhost/debian:1 '{"Cmd": ["/bin/sh"]}'

  await 180 curl -sf --cacert ca.crt "https://127.0.0.1:$port/readyz"
  kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --enable-hostpath-provisioner \
    --service-account-private-key-file accounts.key --root-ca-file ca.crt \
    --flex-volume-plugin-dir "$RUN/volume-plugins" >controller.log 2>&1 &
  kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0 >scheduler.log 2>&1 &
  setsid kubelet --kubeconfig kubeconfig --config kubelet.yaml --root-dir "$RUN/kubelet" --node-ip "$node_address" \
    >kubelet.log 2>&1 &
  wait
}

# With curl, because starting kubectl ten times a second would starve the cluster.
ask_api() {
  curl -sf --max-time 5 --cacert "$RUN/ca.crt" --cert "$RUN/admin.crt" --key "$RUN/admin.key" \
    "https://127.0.0.1:$(<"$RUN/port")$1"
}

rig_ready() {
  local node
  sleep 0.3
  node=$(ask_api /api/v1/nodes/node1) && [[ $node == *KubeletReady* && $node != *'"taints"'* ]] &&
    ask_api /api/v1/namespaces/default/serviceaccounts/default
}

rig_populate() {
  kubectl create -f - >/dev/null <<EOF
{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "kubernetes.io/host-path",
 "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}
EOF
}
