package dev.mikan.app.wire;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.util.HashMap;
import java.util.Map;

/**
 * Limits the memory that requests in flight hold. The budget is three eighths of the heap, but at least 48 MiB and at
 * most 768 MiB. One conversation may use two thirds of it, so that it always leaves room for the others.
 */
public final class MemoryBudget {
    /**
     * What one character of a request is counted as. A string may take two bytes for it, quoting for the shell may turn
     * it into four characters, and a command or an edit is copied several times on its way to the sandbox.
     */
    static final int BYTES_PER_CHAR = 16;

    private static final long MIN_BYTES = 48 << 20;

    private final long maxBytes;
    private final long maxConversationBytes;
    private final Map<ConversationId, Long> byConversation = new HashMap<>();
    private long total;

    /** The budget for a heap of this size, as {@link Runtime#maxMemory()} gives it. */
    public MemoryBudget(long heapBytes) {
        maxBytes = Math.clamp(heapBytes / 8 * 3, MIN_BYTES, MIN_BYTES * BYTES_PER_CHAR);
        maxConversationBytes = maxBytes / 3 * 2;
    }

    /** An empty reservation for one request. */
    public Reservation newReservation(ConversationId conversation) {
        return new Reservation(conversation);
    }

    /** The memory of one request. Closing it gives the memory back. */
    public final class Reservation implements AutoCloseable {
        private final ConversationId conversation;
        private long wanted;
        private long held;

        private Reservation(ConversationId conversation) {
            this.conversation = conversation;
        }

        /** Tries to grow to this size. After one failure it never grows again, and {@link #check} throws. */
        public boolean tryGrowTo(long bytes) {
            synchronized (MemoryBudget.this) {
                long more = bytes - held;
                boolean granted = wanted == held
                        && total + more <= maxBytes
                        && byConversation.getOrDefault(conversation, 0L) + more <= maxConversationBytes;
                wanted = bytes;
                if (granted) {
                    add(more);
                }
                return granted;
            }
        }

        /** Throws TOO_LARGE if the request can never fit, and BUSY if it does not fit now. */
        public void check() {
            if (wanted > maxConversationBytes) {
                throw new MikanException(
                        Kind.TOO_LARGE,
                        "The request has more text than the " + maxConversationBytes / BYTES_PER_CHAR
                                + " characters that"
                                + " mikan's heap allows. Send large data as a file, or raise -Xmx in MIKAN_JAVA_OPTS.");
            }
            if (wanted > held) {
                throw new MikanException(
                        Kind.BUSY,
                        "Other large requests are using the memory that this one needs. Try again when one has ended.");
            }
        }

        @Override
        public void close() {
            synchronized (MemoryBudget.this) {
                add(-held);
            }
        }

        private void add(long bytes) {
            held += bytes;
            total += bytes;
            byConversation.merge(conversation, bytes, Long::sum);
            byConversation.remove(conversation, 0L);
        }
    }
}
