package dev.mikan.gateway.http;

import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;

/** Sizes the reads from a host: large while it fills them and memory is plenty, since each read costs a flush. */
final class ReadSizer extends DefaultMaxMessagesRecvByteBufAllocator {
    private static final int MIN_BYTES = 8 * 1024;
    private static final int MAX_BYTES = 256 * 1024;

    private final BufferBudget budget;

    ReadSizer(BufferBudget budget) {
        this.budget = budget;
    }

    @Override
    public ExtendedHandle newHandle() {
        return new MaxMessageHandle() {
            private int size = MIN_BYTES;

            @Override
            public int guess() {
                return budget.isTight() ? MIN_BYTES : size;
            }

            @Override
            public void lastBytesRead(int bytes) {
                super.lastBytesRead(bytes);
                size = Math.clamp(2L * bytes, MIN_BYTES, MAX_BYTES);
            }
        };
    }
}
