// mikan's helper, which does in a sandbox what `sh` cannot. It holds no rule and no secret.
//
//   helper relay                          carries this network's connections and DNS over stdin and stdout
//   helper relay /proc/PID/ns/net [UID]   does so for that process's network, from outside; root names a user to become
//   helper ports [/proc/PID/ns/net [UID]] like relay, but only connects to the ports that mikan names
//   helper terminal COLUMNS ROWS PATH...  runs a program on a pseudo-terminal
//   helper trees                          saves and rebuilds directory trees, for snapshots
//   helper watch | watch-tree PATH        reports the changes in a directory, or in all that lies below it
//   helper supervise OOM_FILE             runs mikan's commands, one at a time; can-supervise says whether it could
//   helper launch [SOCKET]                starts a shell for every three connections to this socket, or to descriptor 3
//   helper listen SOCKET PATH...          runs a program with this socket as descriptor 3
//   helper probe-listen ADDRESS PORT      takes TCP connections and closes them; an address is 8 or 32 hex digits
//   helper probe-connect ADDRESS PORT     tries once to connect, and prints "open" or "closed"
//
// With --once before the subcommand, it first deletes its own file and the directory that holds it.
#include "helper.h"

void (*before_quit)(void);

void quit(int status) {
    if (before_quit) before_quit();
    for (;;) sys(exit_group, status);
}

char *append(char *end, const char *text) {
    while (*text) *end++ = *text++;
    return end;
}

char *append_number(char *end, long number) {
    if (number >= 10) end = append_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    return end;
}

long leading_number(const char *text) {
    long number = 0;
    for (; *text >= '0' && *text <= '9' && number <= INT32_MAX; text++) number = number * 10 + (*text - '0');
    return number;
}

static const char *cause(long error) {
    switch (error) {
        case EPERM: return "operation not permitted";
        case ENOENT: return "no such file";
        case EAGAIN: return "too many processes";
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
    end = cause(-result) ? append(end, cause(-result)) : append_number(append(end, "error "), -result);
    *end++ = '\n';
    sys(write, STDERR, line, end - line);
    quit(1);
}

static _Noreturn void usage(void) {
    static const char line[] = "usage: helper [--once] relay | ports | terminal | trees | watch | supervise | launch | ...\n";
    sys(write, STDERR, line, sizeof line - 1);
    quit(2);
}

bool equal(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

bool starts_with(const char *text, const char *start) {
    while (*start && *text == *start) text++, start++;
    return !*start;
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

static void delete_with_directory(char *path) {
    sys(unlinkat, AT_FDCWD, path, 0);
    char *slash = NULL;
    for (char *at = path; *at; at++) {
        if (*at == '/') slash = at;
    }
    if (!slash) return;
    *slash = 0;
    sys(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
    *slash = '/';
}

// The kernel starts a program with the number of its arguments on the stack, the arguments, NULL, and the environment.
__attribute__((used)) static _Noreturn void start(long *stack) {
    long count = stack[0];
    char **arguments = (char **)(stack + 1), **environment = arguments + count + 1;

    // A broken pipe, a hang-up or a Ctrl-C that is meant for another program must not take the network away.
    uint64_t blocked = ~SIGNAL_BIT(SIGTERM);
    sys(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);

    if (count >= 2 && equal(arguments[1], "--once")) {
        delete_with_directory(arguments[0]);
        arguments++, count--;
    }
    if (count >= 5 && equal(arguments[1], "terminal")) {
        terminal_serve(leading_number(arguments[2]), leading_number(arguments[3]), arguments + 4, environment);
    }
    if (count >= 2 && count <= 4 && (equal(arguments[1], "relay") || equal(arguments[1], "ports"))) {
        bool from_outside = count >= 3;
        if (from_outside) join_network(arguments[2], count == 4 ? user_id(arguments[3]) : 0);
        if (equal(arguments[1], "relay")) relay_listen();
        if (from_outside) drop_capabilities();
        relay_serve();
    }
    if (count == 2 && equal(arguments[1], "trees")) trees_serve();
    if (count == 3 && equal(arguments[1], "watch")) watch_serve(arguments[2], false);
    if (count == 3 && equal(arguments[1], "watch-tree")) watch_serve(arguments[2], true);
    if (count == 2 && equal(arguments[1], "can-supervise")) supervisor_check();
    if (count == 3 && equal(arguments[1], "supervise")) supervisor_serve(arguments[2], environment);
    if (count >= 2 && count <= 3 && equal(arguments[1], "launch")) launcher_serve(arguments[2], environment);
    if (count >= 4 && equal(arguments[1], "listen")) launcher_listen_and_run(arguments[2], arguments + 3, environment);
    if (count == 4 && equal(arguments[1], "probe-listen")) probe_listen(arguments[2], arguments[3]);
    if (count == 4 && equal(arguments[1], "probe-connect")) probe_connect(arguments[2], arguments[3]);
    usage();
}

__asm__(".text\n.globl _start\n_start:\n" BY_PROCESSOR("mov %rsp, %rdi\ncall start", "mov x0, sp\nbl start"));
