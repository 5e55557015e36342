package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Output;
import dev.mikan.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;

public class EngineStreamFuzzTest extends FuzzTarget {
    /** A reply, and the frames in its body, read the same however the connection cuts them. */
    public static void fuzzerTestOneInput(byte[] input) {
        assertThat(read(input, 1)).isEqualTo(read(input, Integer.MAX_VALUE));
    }

    private static List<Object> read(byte[] input, int atOnce) {
        var connection = new ByteArrayInputStream(input) {
            @Override
            public synchronized int read(byte[] bytes, int offset, int length) {
                return super.read(bytes, offset, Math.min(length, atOnce));
            }
        };
        var stdout = new ByteArrayOutputStream();
        var stderr = new ByteArrayOutputStream();
        Object end;
        try {
            HttpReply reply = HttpReply.read(connection, false);
            new StreamDemultiplexer(
                            reply.body(),
                            (stream, bytes, offset, length) ->
                                    (stream == Output.STDOUT ? stdout : stderr).write(bytes, offset, length))
                    .drain();
            end = reply.status() + " " + reply.headers();
        } catch (IOException e) {
            end = e.getMessage();
        }
        assertThat(stdout.size() + stderr.size()).isLessThanOrEqualTo(input.length);
        return List.of(end, stdout.toString(ISO_8859_1), stderr.toString(ISO_8859_1));
    }
}
