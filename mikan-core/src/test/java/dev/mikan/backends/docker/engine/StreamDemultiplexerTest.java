package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Output;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class StreamDemultiplexerTest {
    @Property(seed = "1", tries = 300)
    void framesOfAnySizeCutAnywhereGiveBackBothStreams(
            @ForAll @Size(max = 12) List<@IntRange(max = 200_000) Integer> sizes, @ForAll long seed)
            throws IOException {
        var random = new Random(seed);
        var wire = new ByteArrayOutputStream();
        var sent = List.of(new ByteArrayOutputStream(), new ByteArrayOutputStream());
        for (int size : sizes) {
            int stream = random.nextInt(2);
            byte[] payload = new byte[size];
            random.nextBytes(payload);
            sent.get(stream).writeBytes(payload);
            wire.writeBytes(frame(stream + 1, size, payload));
        }

        var received = List.of(new ByteArrayOutputStream(), new ByteArrayOutputStream());
        new StreamDemultiplexer(
                        new Trickle(wire.toByteArray(), seed),
                        (stream, bytes, offset, length) ->
                                received.get(stream == Output.STDOUT ? 0 : 1).write(bytes, offset, length))
                .drain();

        for (int stream = 0; stream < 2; stream++) {
            assertThat(Arrays.mismatch(
                            received.get(stream).toByteArray(), sent.get(stream).toByteArray()))
                    .isEqualTo(-1);
        }
    }

    @Property(seed = "2")
    void aStreamThatEndsWithinAFrameIsAnError(@ForAll @IntRange(min = 1, max = 27) int kept) {
        assertThatThrownBy(() -> drain(Arrays.copyOf(frame(1, 20, new byte[20]), kept)))
                .isInstanceOf(EOFException.class);
    }

    @Example
    void aFrameThatClaimsFourGigabytesIsHandedOnAsItComes() {
        var received = new ByteArrayOutputStream();
        var reader = new StreamDemultiplexer(
                new ByteArrayInputStream(frame(1, -1, "abc".getBytes(UTF_8))),
                (stream, bytes, offset, length) -> received.write(bytes, offset, length));
        assertThatThrownBy(reader::drain).isInstanceOf(EOFException.class);
        assertThat(received.toString(UTF_8)).isEqualTo("abc");
    }

    @Example
    void bytesThatAreNoFrameAreRefused() {
        assertThatThrownBy(() -> drain("plain terminal output".getBytes(UTF_8)))
                .hasMessageContaining("malformed frame");
    }

    private static void drain(byte[] wire) throws IOException {
        new StreamDemultiplexer(new ByteArrayInputStream(wire), (stream, bytes, offset, length) -> {}).drain();
    }

    private static byte[] frame(int stream, int length, byte[] payload) {
        return ByteBuffer.allocate(8 + payload.length)
                .putInt(stream << 24)
                .putInt(length)
                .put(payload)
                .array();
    }
}
