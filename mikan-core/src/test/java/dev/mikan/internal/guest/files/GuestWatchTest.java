package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.FileWatch;
import dev.mikan.MikanException;
import dev.mikan.Output;
import dev.mikan.internal.guest.relay.Frame;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** What a guest that has replaced the helper can do to a watch. */
class GuestWatchTest {
    private static void send(GuestWatch watch, byte[] bytes) {
        watch.onBytes(Output.STDOUT, bytes, 0, bytes.length);
    }

    @Test
    void aFloodEndsItAfterWhatWasKept() {
        var watch = new GuestWatch();
        for (int number = 0; number < 100_000; number++) {
            send(watch, Frame.DATA.encode(1, ("0000" + number).getBytes(UTF_8)));
        }
        assertThat(watch.poll(Duration.ZERO))
                .hasSizeBetween(10_000, 30_000)
                .startsWith(new FileWatch.Change(FileWatch.Kind.CREATED, "0"));
        assertThatThrownBy(() -> watch.poll(Duration.ZERO)).hasMessageContaining("faster than they were taken");
    }

    @Test
    void aMalformedFrameEndsIt() {
        byte[] noise = new byte[100];
        new Random(1).nextBytes(noise);
        for (byte[] bytes : List.of(
                noise,
                Frame.DATA.encode(1, new byte[3]),
                Frame.DATA.encode(1, new byte[5000]),
                Frame.DATA.encode(7, new byte[5]),
                Frame.END.encode(0, new byte[0]))) {
            var watch = new GuestWatch();
            send(watch, bytes);
            assertThatThrownBy(() -> watch.poll(Duration.ZERO))
                    .isInstanceOf(MikanException.class)
                    .hasMessageContaining("its helper sent");
        }
    }
}
