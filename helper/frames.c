// Writes frames to mikan. Frame.java, in mikan-core, describes them. Writing waits for stdout, which mikan always reads.
#include "helper.h"

static uint8_t outgoing[2 * MAX_DATA];
static long outgoing_size;

uint32_t get(const uint8_t *bytes, int size) {
    uint32_t value = 0;
    while (size--) value = value << 8 | *bytes++;
    return value;
}

void put(uint8_t *bytes, int size, long value) {
    for (; size--; value >>= 8) bytes[size] = (uint8_t)value;
}

void flush(void) {
    for (long sent = 0; sent < outgoing_size;) {
        long count = sys(write, STDOUT, outgoing + sent, outgoing_size - sent);
        if (count >= 0) sent += count;
        else if (count == -EAGAIN) sys(ppoll, &((struct pollfd){STDOUT, POLLOUT, 0}), 1);
        else if (count != -EINTR) quit(0);
    }
    outgoing_size = 0;
}

uint8_t *payload(long room) {
    if (outgoing_size + HEADER + room > (long)sizeof outgoing) flush();
    return outgoing + outgoing_size + HEADER;
}

void send(int type, long id, long length) {
    uint8_t *header = payload(length) - HEADER;
    put(header, 2, type);
    put(header + 2, 2, id);
    put(header + 4, 4, length);
    outgoing_size += HEADER + length;
}

void send_number(int type, long id, long number) {
    put(payload(4), 4, number);
    send(type, id, 4);
}

void expect(bool condition) {
    if (!condition) must(-EINVAL, "understand a frame from mikan");
}
