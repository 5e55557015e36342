// Enters a local sandbox's network from outside, where the sandbox can neither see nor signal the helper.
#include "helper.h"

// A rule may name a port such as 22, at which the helper starts to listen when it has no capabilities left. The setting
// belongs to the sandbox's network alone. Where /proc/sys is read-only, only such rules fail.
static void open_low_ports(void) {
    long setting = sys(openat, AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY);
    if (setting < 0) return;
    sys(write, setting, "0", 1);
    sys(close, setting);
}

void join_network(const char *namespace_file, long user) {
    long network = must(sys(openat, AT_FDCWD, namespace_file, O_RDONLY), "open the sandbox's network");
    if (user > 0) {
        must(sys(setgroups, 0, NULL), "leave root's groups");
        must(sys(setresgid, user, user, user), "take the sandbox's group");
        must(sys(setresuid, user, user, user), "become the sandbox's user");
    }
    // The sandbox's processes are in a nested user namespace, which has no say over the network. So ask for its owner.
    long owner = must(sys(ioctl, network, NS_GET_USERNS), "find the sandbox's user namespace");
    must(sys(setns, owner, CLONE_NEWUSER), "join the sandbox's user namespace");
    must(sys(setns, network, CLONE_NEWNET), "join the sandbox's network");
    sys(close, owner);
    sys(close, network);
    open_low_ports();
    for (int capability = 0; sys(prctl, PR_CAPBSET_DROP, capability) == 0; capability++) {}
}

void drop_capabilities(void) {
    uint32_t header[2] = {CAPABILITY_VERSION_3, 0}, none[6] = {0};
    must(sys(prctl, PR_SET_NO_NEW_PRIVS, 1), "give up new privileges");
    must(sys(capset, header, none), "drop its capabilities");
}
