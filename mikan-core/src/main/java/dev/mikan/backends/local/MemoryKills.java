package dev.mikan.backends.local;

import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.time.Duration;

/**
 * Tells whether a shell that went away was killed for lack of memory. The kernel only counts such kills, and does not say
 * when they came. So the count is read whenever something is sent to a shell, as it is at the start of each command.
 */
final class MemoryKills {
    private static final Duration RECENT = Duration.ofSeconds(2);

    private final Cgroup group;
    private long count;
    private long noticedAt;

    MemoryKills(Cgroup group) {
        this.group = group;
    }

    ShellConnector.Channel watch(ShellConnector.Channel shell) {
        return new ShellConnector.Channel() {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                look();
                shell.write(bytes, offset, length);
            }

            @Override
            public boolean suitsVirtualThreads() {
                return shell.suitsVirtualThreads();
            }

            @Override
            public void close() {
                shell.close();
            }
        };
    }

    synchronized boolean cameJustNow() {
        look();
        return count > 0 && System.nanoTime() - noticedAt < RECENT.toNanos();
    }

    private synchronized void look() {
        long now = group.memoryKills();
        if (now > count) {
            count = now;
            noticedAt = System.nanoTime();
        }
    }
}
