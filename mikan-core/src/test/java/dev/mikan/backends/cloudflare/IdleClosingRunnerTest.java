package dev.mikan.backends.cloudflare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.Outcome;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Runner;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class IdleClosingRunnerTest {
    private final AtomicInteger resets = new AtomicInteger();
    private final AtomicInteger resetsWhileBusy = new AtomicInteger();

    @Test
    void idleShellsAreClosedAfterEachRestButNotWhileTheRunnerIsInUse() {
        var resting = new IdleClosingRunner(new Slow(), Duration.ofMillis(50));
        for (int round = 1; round <= 2; round++) {
            resets.set(0);
            resting.warm();
            resting.warm();
            await().until(() -> resets.get() > 0);
        }
        assertThat(resetsWhileBusy).hasValue(0);
    }

    private final class Slow implements Runner {
        private volatile boolean busy;

        @Override
        public Outcome run(Invocation invocation) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void warm() {
            busy = true;
            LockSupport.parkNanos(Duration.ofMillis(120).toNanos());
            busy = false;
        }

        @Override
        public boolean connected() {
            return true;
        }

        @Override
        public void reset() {
            (busy ? resetsWhileBusy : resets).incrementAndGet();
        }

        @Override
        public void close() {}
    }
}
