package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Command;
import dev.mikan.Execution;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Every wait has an end. */
@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
class NoHangTest extends ApiFixture {
    @Test
    void anOutputListenerThatThrowsAnErrorEndsItsCommandWithTheCause() {
        var cause = new NoClassDefFoundError("example/Missing");
        Execution execution = open(HOST).conversation("a").start(Command.of("echo x; sleep 300"), (stream, bytes) -> {
            throw cause;
        });
        assertThatThrownBy(() -> execution.await(Duration.ofSeconds(45)))
                .isInstanceOf(MikanException.class)
                .hasCause(cause);
    }

    @Test
    void anEventListenerThatThrowsAnErrorCostsNoCommand() {
        Sandboxes sandboxes = open(builder(HOST).onEvent(event -> {
            throw new NoClassDefFoundError("example/Missing");
        }));
        assertThat(output(sandboxes.conversation("a"), "echo ok")).isEqualTo("ok");
    }

    @Test
    void theWaitForRoomEndsUnderAClockThatStandsStill() throws IOException {
        settings("'maxRunning': 1");
        Sandboxes sandboxes = open(builder(LOCAL).clock(InstantSource.fixed(Instant.now())));
        sandboxes.conversation("a").jobs().start(Command.of("sleep 300"));
        Execution waiting = sandboxes.conversation("b").start(Command.of("true"), (stream, bytes) -> {});
        assertRefused(Kind.BUSY, () -> waiting.await(Duration.ofSeconds(100)), "sandbox.maxRunning");
    }

    @Test
    void aCommandThatStartsAsMikanClosesIsRefusedOrCancelled() throws InterruptedException {
        for (int round = 0; round < 30; round++) {
            Sandboxes sandboxes = open(HOST);
            Sandbox sandbox = sandboxes.conversation("a");
            sandbox.warm();
            var started = new ConcurrentLinkedQueue<Execution>();
            Thread starter = Thread.ofPlatform().start(() -> {
                try {
                    while (started.size() < 200) {
                        started.add(sandbox.start(Command.of("sleep 300"), (stream, bytes) -> {}));
                    }
                } catch (MikanException closed) {
                    // A refusal is the other right answer.
                }
            });
            while (started.isEmpty()) {
                Thread.onSpinWait();
            }
            sandboxes.close();
            starter.join();
            assertThat(started)
                    .allSatisfy(one -> assertThat(one.await().outcome()).isEqualTo(new Outcome.Cancelled()));
        }
    }
}
