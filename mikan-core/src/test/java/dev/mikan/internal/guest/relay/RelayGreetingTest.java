package dev.mikan.internal.guest.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Output;
import dev.mikan.internal.egress.GuestNetwork;
import dev.mikan.spi.RelayConnector;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class RelayGreetingTest {
    @Test
    void nothingIsSentBeforeTheGreetingSinceAShellCouldStillReadIt() throws Exception {
        var helper = new FakeHelper();
        var sentEarly = new CompletableFuture<Boolean>();
        RelayConnector slow = receiver -> {
            CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS).execute(() -> {
                sentEarly.complete(helper.blocked.isDone());
                byte[] greeting = Frame.READY.encode(Frame.VERSION, FakeHelper.number(42));
                receiver.onBytes(Output.STDOUT, greeting, 0, greeting.length);
            });
            return helper;
        };
        try (Relay relay = Relay.open(
                slow,
                network -> {
                    var unused = network.listen(GuestNetwork.WEB_ADDRESS, 22);
                    return new NoTraffic();
                },
                Duration.ofMinutes(1))) {
            assertThat(sentEarly.get()).isFalse();
            assertThat(helper.batches.take().hasRemaining()).isTrue();
        }
    }
}
