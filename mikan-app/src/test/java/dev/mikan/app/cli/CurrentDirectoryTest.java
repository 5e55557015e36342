package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Output;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class CurrentDirectoryTest {
    @Property(seed = "1", tries = 300)
    void theReportIsTakenOutAndEveryOtherByteShownHoweverTheyAreSplit(
            @ForAll byte[] before, @ForAll byte[] after, @ForAll @IntRange(min = 1, max = 40) int piece)
            throws IOException {
        var directory = new CurrentDirectory("/start");
        var shown = new ByteArrayOutputStream();
        try (CurrentDirectory.Watch watch = directory.watch("cd x", (stream, bytes) -> shown.writeBytes(bytes))) {
            Matcher token =
                    Pattern.compile("[0-9a-f]{16}").matcher(watch.command().script());
            assertThat(token.find()).isTrue();
            byte[] stderr = join(before, ("\0" + token.group() + "/a\nb 蜜\0").getBytes(UTF_8), after);
            for (int at = 0; at < stderr.length; at += piece) {
                watch.onOutput(Output.STDERR, Arrays.copyOfRange(stderr, at, Math.min(at + piece, stderr.length)));
            }
        }

        assertThat(shown.toByteArray()).isEqualTo(join(before, after));
        assertThat(directory.path()).isEqualTo("/a\nb 蜜");
    }

    private static byte[] join(byte[]... parts) {
        var all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }
}
