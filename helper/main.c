// mikan's helper, which does in a sandbox what `sh` cannot. It holds no rule and no secret.
//
//   helper relay                          carries this network's connections and DNS over stdin and stdout
//   helper relay /proc/PID/ns/net [UID]   does so for that process's network, from outside; root names a user to become
//   helper probe-listen ADDRESS PORT      takes TCP connections and closes them; an address is 8 or 32 hex digits
//   helper probe-connect ADDRESS PORT     tries once to connect, and prints "open" or "closed"
#include "helper.h"

void quit(int status) {
    for (;;) sys(exit_group, status);
}

static char *append(char *end, const char *text) {
    while (*text) *end++ = *text++;
    return end;
}

static const char *cause(long error) {
    switch (error) {
        case EPERM: return "operation not permitted";
        case ENOENT: return "no such file";
        case ENOMEM: return "out of memory";
        case EACCES: return "permission denied";
        case EINVAL: return "invalid argument";
        case EMFILE: return "too many open files";
        case EADDRINUSE: return "another program has the port";
        case EADDRNOTAVAIL: return "the loopback interface is down";
        default: return NULL;
    }
}

long must(long result, const char *action) {
    if (result >= 0) return result;
    char line[200];
    char *end = append(append(append(line, "cannot "), action), ": ");
    if (cause(-result)) {
        end = append(end, cause(-result));
    } else {
        end = append(end, "error ");
        for (long unit = 1000; unit > 0; unit /= 10) {
            if (-result >= unit) *end++ = (char)('0' + -result / unit % 10);
        }
    }
    *end++ = '\n';
    sys(write, STDERR, line, end - line);
    quit(1);
}

static _Noreturn void usage(void) {
    static const char line[] = "usage: helper relay [/proc/PID/ns/net [UID]] | probe-listen ADDRESS PORT | probe-connect ADDRESS PORT\n";
    sys(write, STDERR, line, sizeof line - 1);
    quit(2);
}

static bool equal(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static long user_id(const char *digits) {
    long id = 0;
    for (; *digits; digits++) {
        id = id * 10 + (*digits - '0');
        if (*digits < '0' || *digits > '9' || id > INT32_MAX) usage();
    }
    if (id == 0) usage();
    return id;
}

// The kernel starts a program with the number of its arguments on the stack, and then the arguments.
__attribute__((used)) static _Noreturn void start(long *stack) {
    long count = stack[0];
    char **arguments = (char **)(stack + 1);

    // A broken pipe, a hang-up or a Ctrl-C that is meant for another program must not take the network away.
    uint64_t blocked = ~(UINT64_C(1) << (SIGTERM - 1));
    sys(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);

    if (count >= 2 && count <= 4 && equal(arguments[1], "relay")) {
        bool from_outside = count >= 3;
        if (from_outside) join_network(arguments[2], count == 4 ? user_id(arguments[3]) : 0);
        relay_listen();
        if (from_outside) drop_capabilities();
        relay_serve();
    }
    if (count == 4 && equal(arguments[1], "probe-listen")) probe_listen(arguments[2], arguments[3]);
    if (count == 4 && equal(arguments[1], "probe-connect")) probe_connect(arguments[2], arguments[3]);
    usage();
}

__asm__(".text\n.globl _start\n_start:\n" BY_PROCESSOR("mov %rsp, %rdi\ncall start", "mov x0, sp\nbl start"));
