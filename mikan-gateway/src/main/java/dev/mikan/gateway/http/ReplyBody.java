package dev.mikan.gateway.http;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * Takes the values out of one reply's body, and decides when the bytes at the end of a piece go on.
 *
 * <p>A value may span two pieces, so an end must wait. If only an end that begins a value waited, a guest could store
 * guesses at the host, fetch them, and read the value off the sizes of the pieces. So any last word waits for the next
 * piece. A stream must not stall for that: a line's end is no word, and the end of a gRPC message goes on at once.
 *
 * <p>That leaves a reply of no stated length whose host pauses within a word. Then all but the real start of a value goes
 * on. A pause that the guest has caused, by not reading, does not count.
 */
final class ReplyBody {
    /** Their messages begin with a byte of flags and four of length. */
    private static final Pattern FRAMED = Pattern.compile("(?i)application/(grpc(?!-web-text)|connect\\+)");

    private static final int FRAME_HEAD_BYTES = 5;

    private final Link link;
    private final Replacements.Stream stream;
    private final boolean isFramed;
    private final boolean mayPause;
    private final Consumer<ByteBuf> sendLate;

    private int headBytesRead;
    private long messageBytesLeft;

    private int unsentWrites;
    private long lastMoved;
    private boolean watchesForPause;

    /** {@code sendLate} takes over the bytes that go on after a pause. */
    ReplyBody(
            Link link, Replacements.Stream stream, boolean hasLength, String contentType, Consumer<ByteBuf> sendLate) {
        this.link = link;
        this.stream = stream;
        this.sendLate = sendLate;
        isFramed = FRAMED.matcher(contentType).lookingAt();
        mayPause = !hasLength && !isFramed;
    }

    /** Takes over a piece, and gives what can be sent on now. */
    ByteBuf next(ByteBuf piece, boolean last) {
        ByteBuf shown = stream.next(piece, last || (isFramed && endsMessage(piece)));
        lastMoved = System.nanoTime();
        if (mayPause && stream.holdsBytes() && !watchesForPause) {
            watchesForPause = true;
            link.after(link.timeouts().pause(), this::checkForPause);
        }
        return shown;
    }

    /** Follows the write of what {@link #next} gave. */
    void sent(ChannelFuture write) {
        unsentWrites++;
        var unused = write.addListener(done -> {
            unsentWrites--;
            lastMoved = System.nanoTime();
        });
    }

    private boolean endsMessage(ByteBuf piece) {
        int at = piece.readerIndex();
        while (at < piece.writerIndex()) {
            if (headBytesRead < FRAME_HEAD_BYTES) {
                messageBytesLeft = headBytesRead++ == 0 ? 0 : (messageBytesLeft << 8) | piece.getUnsignedByte(at);
                at++;
            } else {
                int skipped = (int) Math.min(messageBytesLeft, piece.writerIndex() - at);
                messageBytesLeft -= skipped;
                at += skipped;
            }
            if (headBytesRead == FRAME_HEAD_BYTES && messageBytesLeft == 0) {
                headBytesRead = 0;
            }
        }
        return headBytesRead == 0;
    }

    private void checkForPause() {
        Peer host = link.host();
        if (host == null || !stream.holdsBytes()) {
            watchesForPause = false;
            return;
        }
        long silent = unsentWrites > 0 ? 0 : Math.min(System.nanoTime() - lastMoved, host.nanosOfFreeReading());
        Duration left = link.timeouts().pause().minusNanos(silent);
        if (left.isPositive()) {
            link.after(left, this::checkForPause);
            return;
        }
        watchesForPause = false;
        ByteBuf bytes = stream.release();
        if (bytes.isReadable()) {
            sendLate.accept(bytes);
        } else {
            bytes.release();
        }
    }
}
