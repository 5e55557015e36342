// The two ends of a TCP connection, with which mikan tests a firewall from inside any image.
#include "helper.h"

enum { CONNECT_NANOSECONDS = 400 * 1000 * 1000 };
enum { ENETUNREACH = 101, ECONNRESET = 104, ECONNREFUSED = 111, EHOSTUNREACH = 113 };

// A sockaddr_in or a sockaddr_in6. The address starts at byte 0 of `rest` in the first, and at byte 4 in the second.
struct endpoint {
    uint16_t family;
    uint8_t port[2], rest[24];
};

static int digit(char letter, int base) {
    int value = letter >= '0' && letter <= '9' ? letter - '0' : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : base;
    return (int)must(value < base ? value : -EINVAL, "read the address or the port");
}

static void parse(struct endpoint *endpoint, const char *address, const char *port) {
    int length = 0, number = 0;
    while (address[length]) length++;
    must(length == 8 || length == 32 ? 0 : -EINVAL, "read the address");
    endpoint->family = length == 8 ? AF_INET : AF_INET6;
    for (uint8_t *byte = endpoint->rest + (length == 8 ? 0 : 4); *address; address += 2) {
        *byte++ = (uint8_t)(digit(address[0], 16) * 16 + digit(address[1], 16));
    }
    for (; *port && number <= UINT16_MAX; port++) number = number * 10 + digit(*port, 10);
    must(number > 0 && number <= UINT16_MAX ? 0 : -EINVAL, "read the port");
    endpoint->port[0] = (uint8_t)(number >> 8);
    endpoint->port[1] = (uint8_t)number;
}

void probe_listen(const char *address, const char *port) {
    static struct endpoint endpoint;
    parse(&endpoint, address, port);
    long listener = must(sys(socket, endpoint.family, SOCK_STREAM), "make a socket");
    must(sys(bind, listener, &endpoint, sizeof endpoint), "take the port");
    must(sys(listen, listener, 128), "listen");
    for (;;) {
        long connection = sys(accept4, listener);
        if (connection != -ECONNABORTED && connection != -EINTR) sys(close, must(connection, "accept"));
    }
}

// What a firewall makes of a connection, whether it drops packets or rejects them.
static bool is_barred(long error) {
    return error == ETIMEDOUT || error == ECONNREFUSED || error == ECONNRESET || error == EHOSTUNREACH ||
           error == ENETUNREACH || error == EPERM || error == EACCES;
}

void probe_connect(const char *address, const char *port) {
    static struct endpoint endpoint;
    parse(&endpoint, address, port);
    long connection = must(sys(socket, endpoint.family, SOCK_STREAM | O_NONBLOCK), "make a socket");
    int error = (int)-sys(connect, connection, &endpoint, sizeof endpoint), size = sizeof error;
    if (error == EINPROGRESS) {
        struct pollfd ready = {(int)connection, POLLOUT, 0};
        struct timespec timeout = {0, CONNECT_NANOSECONDS};
        error = ETIMEDOUT;
        if (must(sys(ppoll, &ready, 1, &timeout), "wait") > 0) {
            must(sys(getsockopt, connection, SOL_SOCKET, SO_ERROR, &error, &size), "read the result");
        }
    }
    // Any other failure must not pass for a firewall's work.
    if (!is_barred(error)) must(-error, "connect");
    must(error ? sys(write, STDOUT, "closed\n", 7) : sys(write, STDOUT, "open\n", 5), "print");
    quit(0);
}
