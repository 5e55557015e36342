package dev.mikan.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class FairExecutorTest {
    @Test
    void anotherSandboxRunsBeforeTheBacklogOfABusyOne() throws Exception {
        var loop =
                new SingleThreadIoEventLoop(null, Thread.ofPlatform().daemon().factory(), NioIoHandler.newFactory());
        var busy = new FairExecutor(loop);
        var ran = new AtomicInteger();
        var ranBeforeOther = new CompletableFuture<Integer>();
        var finished = new CompletableFuture<Integer>();

        loop.execute(() -> {
            for (int i = 0; i < 50; i++) {
                busy.execute(() -> {
                    LockSupport.parkNanos(1_000_000);
                    ran.incrementAndGet();
                });
            }
            busy.execute(() -> finished.complete(ran.get()));
            new FairExecutor(loop).execute(() -> ranBeforeOther.complete(ran.get()));
        });

        assertThat(ranBeforeOther.get()).isLessThan(10);
        assertThat(finished.get()).isEqualTo(50);
        var unused = loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    }
}
