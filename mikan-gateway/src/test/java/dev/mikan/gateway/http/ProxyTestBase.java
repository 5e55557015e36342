package dev.mikan.gateway.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a proxy of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ProxyTestBase {
    ProxyFixture.Authorities authorities;
    ProxyFixture fixture;

    @BeforeAll
    void makeAuthorities(@TempDir Path directory) throws Exception {
        authorities = new ProxyFixture.Authorities(directory);
    }

    @BeforeEach
    void start() throws Exception {
        fixture = new ProxyFixture(authorities, Timeouts.DEFAULT);
    }

    @AfterEach
    void stop() throws Exception {
        fixture.close();
    }

    void restartWith(Timeouts timeouts) throws Exception {
        fixture.close();
        fixture = new ProxyFixture(authorities, timeouts);
    }

    static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
    }

    static <T> Future<T> inBackground(Callable<T> work) {
        var task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    static void until(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(10))
                .atMost(ProxyFixture.PATIENCE)
                .until(condition);
    }

    /** Waits until a sender has begun and then makes no more progress. */
    static void untilStalled(AtomicLong sent) {
        var seen = new AtomicLong();
        await().pollInterval(Duration.ofMillis(250))
                .atMost(ProxyFixture.PATIENCE)
                .until(() -> sent.get() > 0 && seen.getAndSet(sent.get()) == sent.get());
    }
}
