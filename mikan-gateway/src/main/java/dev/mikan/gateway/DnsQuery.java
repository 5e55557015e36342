package dev.mikan.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordDecoder;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponseCode;
import java.net.Inet4Address;
import java.nio.ByteBuffer;
import java.util.Optional;

/** One DNS query, and the replies to it. A reply repeats the question byte for byte, as resolvers demand. */
final class DnsQuery {
    /** Short, so that a changed rule soon reaches a program that keeps answers. */
    static final int TTL_SECONDS = 5;

    private static final int HEADER_BYTES = 12;
    private static final int TYPE_AND_CLASS_BYTES = 4;
    private static final int MAX_NAME_BYTES = 255;
    private static final int ANSWER_BYTES = 16;

    private static final int RESPONSE = 0x8000;
    private static final int OPCODE = 0x7800;
    private static final int RECURSION_DESIRED = 0x0100;
    private static final int RECURSION_AVAILABLE = 0x0080;
    private static final int POINTER_TO_QUESTION = 0xC000 | HEADER_BYTES;

    private final byte[] packet;
    private final DnsQuestion question;
    private final int questionEnd;

    private DnsQuery(byte[] packet, DnsQuestion question, int questionEnd) {
        this.packet = packet;
        this.question = question;
        this.questionEnd = questionEnd;
    }

    /** Empty unless it is a standard query with one question, whose name is written out in full. */
    static Optional<DnsQuery> parse(byte[] packet) {
        if (!isRequest(packet)) {
            return Optional.empty();
        }
        ByteBuf in = Unpooled.wrappedBuffer(
                packet, 0, Math.min(packet.length, HEADER_BYTES + MAX_NAME_BYTES + TYPE_AND_CLASS_BYTES));
        if ((in.getShort(2) & OPCODE) != 0 || in.getShort(4) != 1) {
            return Optional.empty();
        }
        DnsQuestion question;
        try {
            question = DnsRecordDecoder.DEFAULT.decodeQuestion(in.skipBytes(HEADER_BYTES));
        } catch (Exception malformed) {
            return Optional.empty();
        }
        // The lengths differ if the decoder followed a pointer, or rewrote a name that is not ASCII.
        int nameBytes = question.name().equals(".") ? 1 : question.name().length() + 1;
        return in.readerIndex() == HEADER_BYTES + nameBytes + TYPE_AND_CLASS_BYTES
                ? Optional.of(new DnsQuery(packet, question, in.readerIndex()))
                : Optional.empty();
    }

    /** The reply to what {@link #parse} refused: FORMERR, or no bytes if it is not even a request. */
    static byte[] replyToMalformed(byte[] packet) {
        return isRequest(packet)
                ? startReply(packet, DnsResponseCode.FORMERR, HEADER_BYTES, 0).array()
                : new byte[0];
    }

    private static boolean isRequest(byte[] packet) {
        return packet.length >= HEADER_BYTES && (ByteBuffer.wrap(packet).getShort(2) & RESPONSE) == 0;
    }

    /** As the guest spelt it, with no dot at its end. */
    String name() {
        return question.name().substring(0, question.name().length() - 1);
    }

    boolean asksForIpv4() {
        return question.type().equals(DnsRecordType.A) && question.dnsClass() == DnsRecord.CLASS_IN;
    }

    byte[] noSuchName() {
        return startReply(packet, DnsResponseCode.NXDOMAIN, questionEnd, 0).array();
    }

    byte[] noRecords() {
        return startReply(packet, DnsResponseCode.NOERROR, questionEnd, 0).array();
    }

    byte[] answer(Inet4Address address) {
        return startReply(packet, DnsResponseCode.NOERROR, questionEnd, 1)
                .putShort((short) POINTER_TO_QUESTION)
                .putShort((short) DnsRecordType.A.intValue())
                .putShort((short) DnsRecord.CLASS_IN)
                .putInt(TTL_SECONDS)
                .putShort((short) 4)
                .put(address.getAddress())
                .array();
    }

    private static ByteBuffer startReply(byte[] packet, DnsResponseCode code, int questionEnd, int answers) {
        int asked = ByteBuffer.wrap(packet).getShort(2) & (OPCODE | RECURSION_DESIRED);
        return ByteBuffer.allocate(questionEnd + answers * ANSWER_BYTES)
                .put(packet, 0, 2)
                .putShort((short) (RESPONSE | asked | RECURSION_AVAILABLE | code.intValue()))
                .putShort((short) (questionEnd > HEADER_BYTES ? 1 : 0))
                .putShort((short) answers)
                .putInt(0)
                .put(packet, HEADER_BYTES, questionEnd - HEADER_BYTES);
    }
}
