// Starts a plain sh for every three connections to a Unix socket, which become its stdin, stdout and stderr. Each connection
// begins with a byte that says which of them it is, so that a set which mikan left unfinished is never mixed with the next.
//
// The mode `local` starts its processes so. A JVM needs a thread for each child and each pipe, but none for a socket.
// One launcher runs on the host, and one is the first program of each sandbox.
#include "helper.h"

enum { LISTENER = 3, SOCKET_FILE = 4, BACKLOG = 1024 };

static void move_descriptor(long from, int to) {
    if (from == to) return;
    must(sys(dup3, from, to, 0), "listen");
    sys(close, from);
}

static void listen_at(const char *name) {
    static struct sockaddr_un address = {.family = AF_UNIX};
    for (unsigned i = 0; name[i] && i < sizeof address.path - 1; i++) address.path[i] = name[i];
    move_descriptor(must(sys(socket, AF_UNIX, SOCK_STREAM, 0), "make a socket"), LISTENER);
    must(sys(bind, LISTENER, &address, sizeof address), "make a socket");
    must(sys(listen, LISTENER, BACKLOG), "listen");
}

void launcher_listen_and_run(const char *name, char **arguments, char **environment) {
    listen_at(name);
    unblock_signals();
    sys(chdir, "/");
    must(sys(execve, arguments[0], arguments, environment), "run the program");
    quit(1);
}

// Ends the launcher when stdin ends, which means that mikan has.
static void take_streams(int streams[3]) {
    for (int count = 0; count < 3;) {
        struct pollfd fds[] = {{STDIN, POLLIN, 0}, {LISTENER, POLLIN, 0}};
        sys(ppoll, fds, 2, NULL);
        if (fds[0].revents) quit(0);
        long connection = fds[1].revents ? sys(accept4, LISTENER, NULL, NULL, O_CLOEXEC) : -1;
        if (connection < 0) continue;
        uint8_t which = UINT8_MAX;
        sys(read, connection, &which, 1);
        if (which != count) {
            while (count > 0) sys(close, streams[--count]);
        }
        if (which == count) streams[count++] = (int)connection;
        else sys(close, connection);
    }
}

void launcher_serve(const char *name, char **environment) {
    if (name) {
        listen_at(name);
        // mikan connects through /proc/PID/fd/4. So the path is short enough for a socket, and no crash leaves a file.
        move_descriptor(must(sys(openat, AT_FDCWD, name, O_PATH), "listen"), SOCKET_FILE);
        sys(fcntl, SOCKET_FILE, F_SETFD, FD_CLOEXEC);
        sys(unlinkat, AT_FDCWD, name, 0);
    }
    must(sys(fcntl, LISTENER, F_SETFD, FD_CLOEXEC), "listen");
    // Shells must not inherit the signals that mikan ignores, as it does under nohup.
    for (int signal = 1; signal <= 64; signal++) set_signal_action(signal, SIG_DFL);
    set_signal_action(SIGCHLD, SIG_IGN);
    sys(write, STDOUT, "ready\n", 6);

    for (;;) {
        int streams[3];
        take_streams(streams);
        long pid = start_shell(streams, (char *[]){"sh", NULL}, environment);
        static const char refusal[] = "there are too many processes to start another\n";
        if (pid < 0) sys(write, streams[STDERR], refusal, sizeof refusal - 1);
        for (int i = 0; i < 3; i++) sys(close, streams[i]);
    }
}
