package dev.mikan.internal.guest.relay;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Cuts the helper's stdout into frames, however it arrives. A length is checked before anything is allocated for it. */
public final class FrameReader {
    public interface Sink {
        /** The payload is the sink's to keep. */
        void onFrame(Frame type, int id, byte[] payload) throws ProtocolException;
    }

    private record Partial(Frame type, int id, ByteBuffer payload) {}

    private final Sink sink;
    private final ByteBuffer header = ByteBuffer.allocate(Frame.HEADER);
    private @Nullable Partial partial;

    public FrameReader(Sink sink) {
        this.sink = sink;
    }

    public void read(ByteBuffer bytes) throws ProtocolException {
        while (true) {
            Partial frame = partial;
            if (frame == null) {
                if (!fill(header, bytes)) {
                    return;
                }
                int length = header.getInt(4);
                frame = new Partial(
                        Frame.fromHelper(header.getChar(0), length), header.getChar(2), ByteBuffer.allocate(length));
                header.clear();
            }
            if (!fill(frame.payload(), bytes)) {
                partial = frame;
                return;
            }
            partial = null;
            sink.onFrame(frame.type(), frame.id(), frame.payload().array());
        }
    }

    /** Moves as much as fits, and says whether {@code target} is full. */
    private static boolean fill(ByteBuffer target, ByteBuffer source) {
        move(source, target, Math.min(target.remaining(), source.remaining()));
        return !target.hasRemaining();
    }

    static void move(ByteBuffer source, ByteBuffer target, int count) {
        target.put(target.position(), source, source.position(), count);
        target.position(target.position() + count);
        source.position(source.position() + count);
    }
}
