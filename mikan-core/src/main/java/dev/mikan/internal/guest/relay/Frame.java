package dev.mikan.internal.guest.relay;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The protocol between mikan and the helper; {@code helper/helper.h} and {@code relay.c} have the same constants. A frame is a type of two
 * bytes, an id of two, a length of four, and that many bytes. Numbers are big-endian. An endpoint is an IPv4 address and
 * a port.
 *
 * <p>The helper picks a connection's id. mikan's last frame for it is one CLOSE or RESET, which the helper answers with
 * RELEASED. Only then is the id free again.
 *
 * <p>Credit keeps one connection from holding up another: each side sends only what the other has room for. mikan may have
 * {@link #WINDOW} bytes of a connection on their way. The helper's DATA costs its length and {@link #FRAME_COST}. Each
 * connection has {@link #OWN_CREDIT} to pay with, and may borrow up to a quarter of {@link #SHARED_CREDIT}. So a guest can
 * make mikan hold 4 MB at most, and stalled connections can slow the others' uploads but never stop them.
 *
 * <p>A terminal's helper uses only READY, DATA, CREDIT, RESIZE, CLOSE and EXIT, with the id 0 and credit of its own. A
 * watch's uses READY, DATA and EXIT, as {@code helper/watch.c} says.
 */
public enum Frame {
    /** The helper's first frame. The id is the {@link #VERSION}, and the payload its process id, or its terminal's program's. */
    READY(1, 4, 4),
    /** A program connected to this endpoint. */
    OPEN(2, Frame.ENDPOINT, Frame.ENDPOINT),
    DATA(3, 1, Frame.MAX_DATA),
    /** Gives back this much credit. */
    CREDIT(4, 4, 4),
    /** No more DATA follows in this direction. */
    END(5, 0, 0),
    RESET(6, 0, 0),
    /** Close the connection, once the program has been sent all. */
    CLOSE(7),
    RELEASED(8, 0, 0),
    /** The sender's endpoint, and a DNS query. */
    QUERY(9, Frame.ENDPOINT + 1, Frame.ENDPOINT + Frame.MAX_DATAGRAM),
    /** The query's endpoint, and its answer. */
    ANSWER(10),
    PING(11),
    /** Listen at this endpoint too. */
    LISTEN(12),
    /** Accept what is queued, and listen no more. */
    STOP(13),
    /** Answers the oldest PING, LISTEN or STOP. The id is 1 for success. */
    REPLY(14, 0, 0),
    /** Connect to the port that the id names, on loopback. The payload is a ticket, which the answer repeats. */
    CONNECT(15),
    /** Answers a CONNECT, with the new connection's id. */
    CONNECTED(16, 4, 4),
    /** Answers a CONNECT. The id is 0 if nothing listens, and 1 if there was no room for another connection. */
    REFUSED(17, 4, 4),
    /** A terminal's columns and rows, in two bytes each. */
    RESIZE(18),
    /** A terminal's processes have ended, and all their output was sent. The payload is the program's status. */
    EXIT(19, 4, 4);

    static final int VERSION = 1;
    static final int HEADER = 8;
    static final int ENDPOINT = 6;
    static final int MAX_DATA = 128 << 10;
    static final int MAX_DATAGRAM = 1232;
    static final int WINDOW = 1 << 20;
    static final int OWN_CREDIT = 4 << 10;
    static final int SHARED_CREDIT = 2 << 20;

    /** About what a frame takes on the heap besides its bytes, so that a million tiny ones are not cheap. */
    static final int FRAME_COST = 256;

    private static final Frame[] ALL = values();

    private final int code;
    private final int minLength;
    private final int maxLength;

    /** A frame that the helper may send, with a payload within these lengths. */
    Frame(int code, int minLength, int maxLength) {
        this.code = code;
        this.minLength = minLength;
        this.maxLength = maxLength;
    }

    /** A frame that only mikan sends. */
    Frame(int code) {
        this(code, 0, -1);
    }

    /** The type of a frame from the helper, if it may send one with this code and length. */
    static Frame fromHelper(int code, int length) throws ProtocolException {
        for (Frame type : ALL) {
            if (type.code == code && length >= type.minLength && length <= type.maxLength) {
                return type;
            }
        }
        throw new ProtocolException("a frame of type " + code + " and length " + Integer.toUnsignedString(length));
    }

    /** Refuses a frame. {@code otherwiseSent} follows "the helper sent" in the error. */
    public static void require(boolean condition, String otherwiseSent) throws ProtocolException {
        if (!condition) {
            throw new ProtocolException(otherwiseSent);
        }
    }

    /** Puts the header. The caller puts the payload. */
    ByteBuffer put(ByteBuffer buffer, int id, int length) {
        return buffer.putShort((short) code).putShort((short) id).putInt(length);
    }

    public byte[] encode(int id, byte[] payload) {
        return put(ByteBuffer.allocate(HEADER + payload.length), id, payload.length)
                .put(payload)
                .array();
    }
}
