package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class DecodingLimiterTest {
    @Test
    void aSlowPictureHoldsUpOnlyItsOwnSandboxAndACancelEndsIt() throws Exception {
        var started = new CountDownLatch(1);
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Future<ToolResult> slow = threads.submit(() -> DecodingLimiter.run("a", () -> {
                started.countDown();
                new CountDownLatch(1).await();
                return ToolResult.of("never", false);
            }));
            try {
                started.await();
                Future<ToolResult> next =
                        threads.submit(() -> DecodingLimiter.run("a", () -> ToolResult.of("next", false)));

                assertThat(DecodingLimiter.run("b", () -> ToolResult.of("other", false))
                                .text())
                        .isEqualTo("other");
                assertThat(next).isNotDone();
                slow.cancel(true);
                assertThat(next.get().text()).isEqualTo("next");
            } finally {
                slow.cancel(true);
            }
        }
    }
}
