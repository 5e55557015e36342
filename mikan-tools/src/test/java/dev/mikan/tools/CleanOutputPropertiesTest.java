package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Job;
import dev.mikan.JobOutput;
import dev.mikan.Jobs;
import dev.mikan.Sandboxes;
import dev.mikan.SecretMask;
import dev.mikan.Vault;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.OptionalInt;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.BeforeContainer;

/** What holds for any output of a command or a job, however it is split. */
class CleanOutputPropertiesTest {
    private static final String SECRET = "hunter2-secret-value";

    private static SecretMask mask;

    @BeforeContainer
    static void makeMask() throws IOException {
        Path directory = Files.createTempDirectory("mikan-test");
        try (Sandboxes sandboxes = Sandboxes.builder()
                .stateDirectory(directory.resolve("state"))
                .workspace(directory.resolve("workspace"))
                .open()) {
            Vault vault = sandboxes.conversation("D1").vault();
            vault.putEnv("KEY", SECRET);
            mask = vault.mask();
        } finally {
            PrivateFiles.delete(directory);
        }
    }

    /** Pieces of a secret and of escape sequences among any bytes, with a char for each byte. */
    @Provide
    Arbitrary<byte[]> noise() {
        Arbitrary<String> pieces = Arbitraries.of(
                "hunter2-",
                "secret-value",
                SECRET,
                "\u001b",
                "\u001b[",
                "\u001b]",
                "\u001b[0m",
                "\u001b[2K",
                "\u001b[A",
                "\u001b[B",
                "\u001b[8C",
                "\u001b[H",
                "\u001b[J",
                "\u001b7",
                "\u001b8",
                "\r",
                "\n",
                "\b",
                "\u0007",
                "\0",
                " ",
                "\u00c2",
                "\u009b",
                "\u00e6\u00a9\u0098",
                "\u00ed\u00a0\u0080",
                "3",
                "m");
        Arbitrary<String> anyByte = Arbitraries.integers().between(0, 255).map(Character::toString);
        return Arbitraries.oneOf(pieces, pieces, anyByte)
                .list()
                .ofMaxSize(80)
                .map(list -> String.join("", list).getBytes(ISO_8859_1));
    }

    /** Coloured text that is never redrawn. */
    @Provide
    Arbitrary<byte[]> colouredText() {
        return Arbitraries.of(
                        "hunter2-",
                        "secret-value",
                        "\u001b[1;32m",
                        "\u001b]0;title\u0007",
                        "\r\n",
                        "\n",
                        "橘",
                        "🍊",
                        "£",
                        "a ")
                .list()
                .ofMaxSize(60)
                .map(list -> String.join("", list).getBytes(UTF_8));
    }

    @Property(tries = 3000)
    void aReplyHoldsNoControlCharacterOrSecretAndIsNeverBlank(@ForAll("noise") byte[] output) throws IOException {
        String reply = ToolResult.of(clean(output, Integer.MAX_VALUE), false).text();

        assertThat(reply).isNotBlank().doesNotContain(SECRET).doesNotContainPattern("[\\p{Cc}\\p{Cs}&&[^\\n\\t]]");
    }

    @Property
    void howTheOutputIsSplitChangesNothing(@ForAll("noise") byte[] output, @ForAll @IntRange(min = 1, max = 9) int step)
            throws IOException {
        assertThat(clean(output, step)).isEqualTo(clean(output, Integer.MAX_VALUE));
    }

    @Property
    void textWithNoControlCharacterIsUnchanged(@ForAll List<String> lines) throws IOException {
        String text = new String(
                String.join("\n", lines).replaceAll("[\\p{Cc}&&[^\\n\\t]]", "").getBytes(UTF_8), UTF_8);

        assertThat(clean(text.getBytes(UTF_8), 4096)).isEqualTo(text);
    }

    @Property(tries = 300)
    void aJobThatIsFollowedFromAnyOffsetsReadsAsItDoesWhole(
            @ForAll("colouredText") byte[] output, @ForAll @IntRange(min = 1, max = 30) int step) throws IOException {
        var followed = new StringBuilder();
        for (int offset = 0; offset < output.length; offset += step) {
            followed.append(readJob(output, offset, Math.min(output.length, offset + step)));
        }

        assertThat(followed.toString()).isEqualTo(clean(output, Integer.MAX_VALUE));
    }

    /** Reads a job that has written the first {@code size} bytes, and has ended if that is all. */
    private static String readJob(byte[] output, int offset, int size) throws IOException {
        var jobs = (Jobs) Proxy.newProxyInstance(
                Jobs.class.getClassLoader(), new Class<?>[] {Jobs.class}, (self, read, values) -> {
                    long start = (long) values[1];
                    long end = (long) values[2];
                    ((OutputStream) values[3]).write(output, (int) start, (int) (end - start));
                    return new JobOutput(start, end, 0, 0, "output");
                });
        Job.State state = size < output.length ? Job.State.RUNNING : Job.State.KILLED;
        return new JobExcerpt(jobs, new Job("job", "", state, OptionalInt.empty(), Instant.EPOCH, size), mask)
                .from(offset);
    }

    private static String clean(byte[] output, int step) throws IOException {
        var text = new ByteArrayOutputStream();
        try (var cleaner = new OutputCleaner(mask, text::writeBytes)) {
            for (long at = 0; at < output.length; at += step) {
                cleaner.write(output, (int) at, (int) Math.min(step, output.length - at));
            }
        }
        return OutputText.decode(text.toByteArray());
    }
}
