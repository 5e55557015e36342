// Carries TCP connections and DNS queries as frames on stdin and stdout: those that a filtered sandbox's programs make,
// and those that mikan makes to a sandbox's ports. Frame.java, in mikan-core, describes the frames and the credit.
//
// One thread polls everything. It never waits for a program: what a socket does not take goes to that connection's
// backlog, which mikan's credit bounds. Each socket is set to reset when it is closed, so however the helper ends, no
// program takes a cut stream for a whole one.
#include "helper.h"

enum {
    MAX_CONNECTIONS = 512,
    MAX_LISTENERS = 2 + 256,
    MAX_DATAGRAM = 1232,
    WINDOW = 1 << 20,
    OWN_CREDIT = 4 << 10,
    SHARED_CREDIT = 2 << 20,
    FRAME_COST = 256,
};

enum { WEB_ADDRESS = 0x7f4d0001, LOOPBACK = 0x7f000001, ENDPOINT = 6 };
enum { SMALL_PIPE = 64 << 10, BIG_PIPE = 1 << 20, BULK_FRAME = 32 << 10, IDLE_SECONDS = 1 };

// The way from mikan to the program. After END or CLOSE, the backlog is written first, and then the kernel's own queue.
enum output { FLOWING, ENDING, FLUSHING, ENDED };

struct connection {
    bool used;        // From OPEN until RELEASED.
    bool input_ended; // The program will send no more.
    bool closing;     // mikan sent CLOSE, so the program's input is dropped.
    enum output output;
    uint16_t dialling; // While it connects for mikan, the address family that it is trying.
    uint16_t port;     // The port and the ticket of that request.
    uint32_t ticket;
    int fd;           // -1 once the program has reset it.
    long charged;     // The cost of the DATA for which mikan has not yet given credit.
    long delivered;   // The bytes that the program took, for which mikan has not yet been given credit.
    uint8_t *backlog; // A ring of WINDOW bytes, mapped when it is first needed.
    long backlog_start, backlog_size;
};

struct listener {
    int fd;
    uint32_t address;
    uint16_t port;
};

static struct connection connections[MAX_CONNECTIONS];
static int connection_count, id_limit; // No id at or above id_limit is in use.
static long shared_charged;
static struct listener listeners[MAX_LISTENERS];
static int listener_count, dns = -1;
static bool stopped, accepting_failed, pipes_are_big, has_backlogs;

// Big pipes save wake-ups, but Linux limits the sum of a user's pipes. So they are big only while much data flows.
static void resize_pipes(bool big) {
    if (big == pipes_are_big) return;
    pipes_are_big = big;
    sys(fcntl, STDIN, F_SETPIPE_SZ, big ? BIG_PIPE : SMALL_PIPE);
    sys(fcntl, STDOUT, F_SETPIPE_SZ, big ? BIG_PIPE : SMALL_PIPE);
}

// ---- Connections

static long id_of(const struct connection *c) {
    return c - connections;
}

static void set_option(long fd, int level, int option, int value) {
    sys(setsockopt, fd, level, option, &value, sizeof value);
}

static void reset_on_close(long fd, bool reset) {
    int linger[2] = {reset, 0};
    sys(setsockopt, fd, SOL_SOCKET, SO_LINGER, linger, sizeof linger);
}

static long shared_part(const struct connection *c) {
    return c->charged - min(c->charged, OWN_CREDIT);
}

static void charge(struct connection *c, long cost) {
    shared_charged -= shared_part(c);
    c->charged += cost;
    shared_charged += shared_part(c);
}

// How much may be read now. Each takes at most a quarter of the shared credit that the others have left.
static long allowance(const struct connection *c) {
    if (c->input_ended) return 0;
    if (c->closing) return MAX_DATA;
    long left = SHARED_CREDIT - (shared_charged - shared_part(c));
    return min(OWN_CREDIT + left / 4 - c->charged - FRAME_COST, MAX_DATA);
}

static void drop_backlog(struct connection *c) {
    if (c->backlog) sys(munmap, c->backlog, WINDOW);
    c->backlog = NULL;
    c->backlog_start = c->backlog_size = 0;
}

static void close_socket(struct connection *c) {
    if (c->fd >= 0) sys(close, c->fd);
    c->fd = -1;
    drop_backlog(c);
}

// The caller has seen that there is room.
static struct connection *allocate(void) {
    struct connection *c = connections;
    while (c->used) c++;
    *c = (struct connection){.used = true, .fd = -1};
    connection_count++;
    if (id_of(c) == id_limit) id_limit++;
    return c;
}

static void adopt_socket(struct connection *c, long fd) {
    c->fd = (int)fd;
    reset_on_close(fd, true);
    set_option(fd, SOL_TCP, TCP_NODELAY, 1);
}

static void deallocate(struct connection *c) {
    close_socket(c);
    charge(c, -c->charged);
    c->used = false;
    connection_count--;
    while (id_limit > 0 && !connections[id_limit - 1].used) id_limit--;
}

static void release(struct connection *c) {
    deallocate(c);
    send(RELEASED, id_of(c), 0);
}

// The id stays in use until mikan has answered, because frames for it may be on their way.
static void on_broken(struct connection *c) {
    if (c->closing) {
        release(c);
    } else {
        close_socket(c);
        send(RESET, id_of(c), 0);
    }
}

static void send_data(struct connection *c, long count) {
    charge(c, count + FRAME_COST);
    send(DATA, id_of(c), count);
    if (count >= BULK_FRAME) resize_pipes(true);
}

static void read_program(struct connection *c) {
    long room = allowance(c);
    if (room <= 0) return;
    long count = sys(read, c->fd, payload(room), room);
    if (count < 0) {
        if (count != -EAGAIN) on_broken(c);
    } else if (count == 0) {
        c->input_ended = true;
        if (!c->closing) send(END, id_of(c), 0);
    } else if (!c->closing) {
        send_data(c, count);
    }
}

static void on_delivered(struct connection *c, long count) {
    c->delivered += count;
    if (c->delivered < WINDOW / 4) return;
    send_number(CREDIT, id_of(c), c->delivered);
    c->delivered = 0;
    flush();
}

// Takes the next step towards the end that mikan asked for, if there is one to take.
static void advance_end(struct connection *c) {
    if (c->output == ENDING && c->backlog_size == 0) {
        // The socket now counts as writable only when all is sent. If it were closed sooner, one more byte from the
        // program would make the kernel drop the rest.
        set_option(c->fd, SOL_TCP, TCP_NOTSENT_LOWAT, 1);
        c->output = FLUSHING;
    } else if (c->output == ENDED && c->closing) {
        reset_on_close(c->fd, false);
        release(c);
    }
}

static void write_program(struct connection *c) {
    if (c->output == FLUSHING) {
        sys(shutdown, c->fd, SHUT_WR);
        c->output = ENDED;
    }
    while (c->backlog_size > 0) {
        long count = sys(write, c->fd, c->backlog + c->backlog_start, min(c->backlog_size, WINDOW - c->backlog_start));
        if (count < 0) {
            if (count == -EAGAIN) return;
            // A server may have answered and closed before it read all, as it does to refuse an upload.
            long room = c->closing ? 0 : allowance(c);
            if (room > 0 && (count = sys(read, c->fd, payload(room), room)) > 0) send_data(c, count);
            on_broken(c);
            return;
        }
        c->backlog_size -= count;
        c->backlog_start = c->backlog_size ? (c->backlog_start + count) % WINDOW : 0;
        on_delivered(c, count);
    }
    advance_end(c);
}

// ---- Listeners and DNS

static struct sockaddr_in socket_address(uint32_t address, uint32_t port) {
    return (struct sockaddr_in){AF_INET, __builtin_bswap16((uint16_t)port), __builtin_bswap32(address), 0};
}

// SO_REUSEPORT lets the next helper start before this one has ended.
static long bound_socket(int type, uint32_t address, uint32_t port) {
    long fd = sys(socket, AF_INET, type | O_NONBLOCK);
    if (fd < 0) return fd;
    if (type == SOCK_STREAM) set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
    struct sockaddr_in at = socket_address(address, port);
    long result = sys(bind, fd, &at, sizeof at);
    if (result == 0 && type == SOCK_STREAM) result = sys(listen, fd, 4096);
    if (result == 0) return fd;
    sys(close, fd);
    return result;
}

static long listen_at(uint32_t address, uint32_t port) {
    for (int i = 0; i < listener_count; i++) {
        if (listeners[i].address == address && listeners[i].port == port) return 0;
    }
    if (stopped || listener_count == MAX_LISTENERS || address >> 24 != 127 || port == 0) return -EINVAL;
    long fd = bound_socket(SOCK_STREAM, address, port);
    if (fd >= 0) listeners[listener_count++] = (struct listener){(int)fd, address, (uint16_t)port};
    return fd;
}

static void accept_programs(const struct listener *listener) {
    while (connection_count < MAX_CONNECTIONS) {
        long fd = sys(accept4, listener->fd, NULL, NULL, O_NONBLOCK);
        if (fd == -ECONNABORTED) continue;
        if (fd < 0) {
            accepting_failed |= fd != -EAGAIN;
            return;
        }
        struct connection *c = allocate();
        adopt_socket(c, fd);
        uint8_t *endpoint = payload(ENDPOINT);
        put(endpoint, 4, listener->address);
        put(endpoint + 4, 2, listener->port);
        send(OPEN, id_of(c), ENDPOINT);
        read_program(c);
    }
}

static void read_queries(int most) {
    while (most--) {
        struct sockaddr_in from = {0};
        int size = sizeof from;
        uint8_t *query = payload(ENDPOINT + MAX_DATAGRAM);
        long count = sys(recvfrom, dns, query + ENDPOINT, MAX_DATAGRAM, MSG_TRUNC, &from, &size);
        if (count < 0) return;
        if (count == 0 || count > MAX_DATAGRAM) continue;
        put(query, 4, __builtin_bswap32(from.address));
        put(query + 4, 2, __builtin_bswap16(from.port));
        send(QUERY, 0, ENDPOINT + count);
    }
}

static void stop_listening(void) {
    for (int i = 0; i < listener_count; i++) {
        accept_programs(&listeners[i]);
        sys(close, listeners[i].fd);
    }
    listener_count = 0;
    // Connected to itself, the socket gets no more queries, but can still send the answers that are due.
    struct sockaddr_in itself = socket_address(LOOPBACK, 53);
    sys(connect, dns, &itself, sizeof itself);
    read_queries(1024);
    stopped = true;
}

// ---- Connecting to a port

static void dial(struct connection *c, uint16_t family);

// A port that is closed on 127.0.0.1 is tried on ::1.
static void on_dial_failed(struct connection *c, long error) {
    if (c->dialling == AF_INET && error != ETIMEDOUT) {
        dial(c, AF_INET6);
    } else {
        send_number(REFUSED, error == ETIMEDOUT || error == EMFILE, c->ticket);
        deallocate(c);
    }
}

static void dial(struct connection *c, uint16_t family) {
    close_socket(c);
    c->dialling = family;
    long result = sys(socket, family, SOCK_STREAM | O_NONBLOCK);
    if (result >= 0) {
        adopt_socket(c, result);
        // Gives up after 7 s on a server whose queue is full.
        set_option(c->fd, SOL_TCP, TCP_SYNCNT, 2);
        struct sockaddr_in ipv4 = socket_address(LOOPBACK, c->port);
        struct sockaddr_in6 ipv6 = {.family = AF_INET6, .port = ipv4.port, .address[15] = 1};
        result = family == AF_INET ? sys(connect, c->fd, &ipv4, sizeof ipv4) : sys(connect, c->fd, &ipv6, sizeof ipv6);
    }
    if (result < 0 && result != -EINPROGRESS) on_dial_failed(c, -result);
}

static void on_dialled(struct connection *c) {
    int error = 0, error_size = sizeof error;
    sys(getsockopt, c->fd, SOL_SOCKET, SO_ERROR, &error, &error_size);
    // If nothing listens, the kernel may pick this very port for the socket, and connect it to itself.
    struct sockaddr_in own = {0};
    int own_size = sizeof own;
    sys(getsockname, c->fd, &own, &own_size);
    if (error || __builtin_bswap16(own.port) == c->port) {
        on_dial_failed(c, error);
    } else {
        c->dialling = 0;
        send_number(CONNECTED, id_of(c), c->ticket);
    }
}

static void on_connect(uint32_t port, uint32_t ticket) {
    if (connection_count == MAX_CONNECTIONS) {
        send_number(REFUSED, true, ticket);
        return;
    }
    struct connection *c = allocate();
    c->port = (uint16_t)port;
    c->ticket = ticket;
    dial(c, AF_INET);
}

// ---- Frames from mikan

static uint8_t incoming[HEADER + ENDPOINT + MAX_DATAGRAM];
static long incoming_size;
static long data_left; // Of the DATA frame whose header is in `incoming`.

static struct connection *addressee(void) {
    uint32_t id = get(incoming + 2, 2);
    expect(id < MAX_CONNECTIONS && connections[id].used);
    return &connections[id];
}

// Returns 0 if there is nothing now.
static long read_mikan(uint8_t *bytes, long most) {
    long count = sys(read, STDIN, bytes, most);
    if (count == -EAGAIN) return 0;
    if (count <= 0) quit(0);
    return count;
}

// Moves some of a DATA frame's payload towards its program, and returns how much.
static long move_data(struct connection *c) {
    if (c->fd >= 0 && c->backlog_size == 0) {
        // This needs no copy. If it fails, as when the socket is full or stdin is no pipe, the plain way finds the cause.
        long count = sys(splice, STDIN, NULL, c->fd, NULL, data_left, SPLICE_F_NONBLOCK);
        if (count > 0) {
            on_delivered(c, count);
            return count;
        }
    }
    if (c->fd >= 0 && !c->backlog) {
        long address = sys(mmap, NULL, WINDOW, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
        if (address < 0) on_broken(c);
        else c->backlog = (uint8_t *)address;
        has_backlogs = true;
    }
    if (c->fd < 0) return read_mikan(payload(MAX_DATA), min(data_left, MAX_DATA));

    expect(c->backlog_size + data_left <= WINDOW);
    bool was_empty = c->backlog_size == 0;
    long end = (c->backlog_start + c->backlog_size) % WINDOW;
    long count = read_mikan(c->backlog + end, min(data_left, WINDOW - end));
    c->backlog_size += count;
    if (was_empty) write_program(c);
    return count;
}

static void on_end(struct connection *c, bool closing) {
    c->closing = closing;
    if (c->output == FLOWING) c->output = ENDING;
    if (closing) charge(c, -c->charged);
    if (c->fd >= 0) advance_end(c);
    else if (closing) release(c);
}

static void on_frame(uint32_t type, const uint8_t *body, long length) {
    switch (type) {
        case CREDIT: charge(addressee(), -(long)get(body, 4)); break;
        case END: on_end(addressee(), false); break;
        case CLOSE: on_end(addressee(), true); break;
        case RESET: release(addressee()); break;
        case ANSWER: {
            struct sockaddr_in to = socket_address(get(body, 4), get(body + 4, 2));
            sys(sendto, dns, body + ENDPOINT, length - ENDPOINT, 0, &to, sizeof to);
            break;
        }
        case CONNECT: on_connect(get(incoming + 2, 2), get(body, 4)); break;
        case PING: send(REPLY, true, 0); break;
        case LISTEN: send(REPLY, listen_at(get(body, 4), get(body + 4, 2)) >= 0, 0); break;
        case STOP:
            stop_listening();
            send(REPLY, true, 0);
            break;
        default: expect(false);
    }
}

// Takes one step through stdin, and says whether there was anything to read.
static bool read_frames(void) {
    if (data_left > 0) {
        long count = move_data(addressee());
        data_left -= count;
        return count > 0;
    }
    long wanted = incoming_size < HEADER ? HEADER : HEADER + get(incoming + 4, 4);
    expect(wanted <= (long)sizeof incoming);
    long count = read_mikan(incoming + incoming_size, wanted - incoming_size);
    incoming_size += count;
    if (incoming_size < HEADER) return count > 0;

    uint32_t type = get(incoming, 2);
    long length = get(incoming + 4, 4);
    if (type == DATA) {
        incoming_size = 0;
        data_left = length;
        if (length >= BULK_FRAME) resize_pipes(true);
    } else if (incoming_size == HEADER + length) {
        incoming_size = 0;
        on_frame(type, incoming + HEADER, length);
    }
    return count > 0;
}

// ---- The loop

static struct pollfd watch(const struct connection *c) {
    if (!c->used || c->fd < 0) return (struct pollfd){-1, 0, 0};
    if (c->dialling) return (struct pollfd){c->fd, POLLOUT, 0};
    short events = (allowance(c) > 0 ? POLLIN : 0) | (c->backlog_size > 0 || c->output == FLUSHING ? POLLOUT : 0);
    // With no events, poll still reports a reset. But it would also keep reporting that both sides have ended.
    return (struct pollfd){events || c->output != ENDED ? c->fd : -1, events, 0};
}

static void serve(struct connection *c, const struct pollfd *polled) {
    if (c->dialling) {
        if (polled->revents) on_dialled(c);
        return;
    }
    if (polled->revents & POLLIN) read_program(c);
    else if (polled->revents & (POLLERR | POLLHUP)) on_broken(c);
    if (polled->revents & POLLOUT && c->fd >= 0) write_program(c);
}

static void on_idle(void) {
    resize_pipes(false);
    for (int id = 0; id < id_limit; id++) {
        if (connections[id].backlog_size == 0) drop_backlog(&connections[id]);
    }
    has_backlogs = accepting_failed = false;
}

static void take_turn(void) {
    static struct pollfd polled[2 + MAX_LISTENERS + MAX_CONNECTIONS];
    int listening = connection_count < MAX_CONNECTIONS && !accepting_failed ? listener_count : 0, ids = id_limit;
    struct pollfd *of_listeners = polled + 2, *of_connections = of_listeners + listening;
    polled[0] = (struct pollfd){STDIN, POLLIN, 0};
    polled[1] = (struct pollfd){stopped ? -1 : dns, POLLIN, 0};
    for (int i = 0; i < listening; i++) of_listeners[i] = (struct pollfd){listeners[i].fd, POLLIN, 0};
    for (int id = 0; id < ids; id++) of_connections[id] = watch(&connections[id]);

    struct timespec idle = {IDLE_SECONDS, 0};
    bool must_tidy = pipes_are_big || has_backlogs || accepting_failed;
    long ready = sys(ppoll, polled, 2 + listening + ids, must_tidy ? &idle : NULL);
    if (ready == -EINTR) return;
    if (must(ready, "wait for its sockets") == 0) on_idle();

    int before = connection_count;
    for (int id = 0; id < ids; id++) serve(&connections[id], &of_connections[id]);
    for (int i = 0; i < listening; i++) {
        if (of_listeners[i].revents) accept_programs(&listeners[i]);
    }
    // Only so much of each at a time, so that a flood does not starve the rest.
    if (polled[1].revents) read_queries(64);
    for (int steps = 32; polled[0].revents && steps > 0 && read_frames(); steps--) {}
    if (connection_count < before) accepting_failed = false;
}

void relay_listen(void) {
    must(listen_at(WEB_ADDRESS, 80), "listen on 127.77.0.1:80");
    must(listen_at(WEB_ADDRESS, 443), "listen on 127.77.0.1:443");
    dns = (int)must(bound_socket(SOCK_DGRAM, LOOPBACK, 53), "listen on 127.0.0.1:53");
    set_option(dns, SOL_SOCKET, SO_RCVBUF, 1 << 20);
}

void relay_serve(void) {
    must(sys(fcntl, STDIN, F_SETFL, O_NONBLOCK), "use its stdin");
    send_number(READY, VERSION, sys(getpid));
    for (;;) {
        flush();
        take_turn();
    }
}
