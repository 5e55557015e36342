package dev.mikan.gateway;

import io.netty.channel.ChannelId;
import java.util.concurrent.atomic.AtomicLong;

/** A channel's id. Netty's own kind looks for a hardware address at first use, and logs a warning if there is none. */
record SerialId(long number) implements ChannelId {
    private static final AtomicLong LAST = new AtomicLong();

    static SerialId next() {
        return new SerialId(LAST.incrementAndGet());
    }

    @Override
    public String asShortText() {
        return Long.toString(number);
    }

    @Override
    public String asLongText() {
        return asShortText();
    }

    @Override
    public int compareTo(ChannelId other) {
        return asLongText().compareTo(other.asLongText());
    }
}
