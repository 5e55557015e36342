/*
 * The tests' client for any guest. It is linked statically against musl, so it also stands for musl's resolver.
 *
 *   probe lookup NAME           prints the name's address, or why it has none
 *   probe connect NAME PORT     joins stdin and stdout to a connection; the end of stdin closes only the sending half
 *   probe answer NAME PORT      reads until the server has closed its half, and only then sends stdin
 *   probe flood NAME PORT N     opens N connections, says so, and then looks up new names until it is ended
 */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int resolve(const char *name, const char *port, struct addrinfo **found) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    return getaddrinfo(name, port, &hints, found);
}

static struct addrinfo *resolve_or_exit(const char *name, const char *port) {
    struct addrinfo *found;
    int error = resolve(name, port, &found);
    if (error) {
        fprintf(stderr, "%s\n", error == EAI_NONAME ? "no such name" : gai_strerror(error));
        exit(2);
    }
    return found;
}

static int dial(const struct addrinfo *to, int flags) {
    int on = 1, fd = socket(to->ai_family, SOCK_STREAM | flags, 0);
    if (fd < 0 || (connect(fd, to->ai_addr, to->ai_addrlen) && errno != EINPROGRESS)) {
        perror("connect");
        exit(3);
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return fd;
}

/* Returns 0 once the input has ended in order. */
static int copy(int from, int to) {
    static char buffer[65536];
    ssize_t count;
    while ((count = read(from, buffer, sizeof buffer)) > 0) {
        for (ssize_t done = 0, wrote; done < count; done += wrote) {
            if ((wrote = write(to, buffer + done, count - done)) < 0) return 4;
        }
    }
    return count < 0 ? 4 : 0;
}

static int join(int fd) {
    pid_t sender = fork();
    if (sender < 0) return 1;
    if (sender == 0) {
        copy(0, fd);
        shutdown(fd, SHUT_WR);
        _exit(0);
    }
    int status = copy(fd, 1);
    kill(sender, SIGKILL);
    return status;
}

static void flood(const struct addrinfo *to, int connections) {
    while (connections--) dial(to, SOCK_NONBLOCK);
    for (unsigned i = 0;; i++) {
        char name[64];
        struct addrinfo *found;
        snprintf(name, sizeof name, "flood-%u.example.test", i);
        if (!resolve(name, NULL, &found)) exit(5);
        if (i == 300) dprintf(1, "flooding\n");
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return 1;
    struct addrinfo *to = resolve_or_exit(argv[2], argv[3]);
    if (!strcmp(argv[1], "lookup")) {
        return puts(inet_ntoa(((struct sockaddr_in *)to->ai_addr)->sin_addr)) < 0;
    }
    if (!strcmp(argv[1], "connect")) return join(dial(to, 0));
    if (!strcmp(argv[1], "answer")) {
        int fd = dial(to, 0);
        return copy(fd, 1) || copy(0, fd);
    }
    if (!strcmp(argv[1], "flood") && argc == 5) flood(to, atoi(argv[4]));
    return 1;
}
