package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.mikan.SecretMask;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is left of the things that programs write for a terminal. In the inputs, {@code ^} stands for ESC. */
class OutputCleanerTest extends ToolsFixture {
    private SecretMask mask;

    @BeforeAll
    void storeOddSecrets() {
        sandbox.vault().putEnv("LINES", "first-line-of-key\nsecond-line-of-key");
        sandbox.vault().putEnv("CONTROLS", "tangerine\u001b[1mpomelo");
        mask = sandbox.vault().mask();
    }

    static Stream<?> displays() {
        return Stream.of(
                arguments("^[1;31mred^[0m ^[38:2::1:2:3mtrue^(B^[m\n", "red true\n"),
                arguments("a:^[01;31m^[Kfound^[m^[K it\n", "a:found it\n"),
                arguments("10%\r50%\r100%\ndone\n", "100%\ndone\n"),
                arguments("downloading 99%\rdone\n", "done\n"),
                arguments("last frame\r", "last frame"),
                arguments("one\r\ntwo\r\r\n", "one\ntwo\n"),
                arguments("wait |\b/\b-\b\\\bok\n", "wait ok\n"),
                arguments("N\bNA\bA _\b橘橘\b橘\n", "NA 橘橘\n"),
                arguments("^[?25lspin^[2K^[1Gready^[?25h\n", "ready\n"),
                arguments("top\na 1\nb 1\n^[2Aa 2^[K\nb 2^[K\n", "top\na 2\nb 2\n"),
                arguments("a\nb\nc\n^[3F^[Jonly\n", "only\n"),
                arguments("at ^71%^82%^8^[s3%^[uend\n", "at end\n"),
                arguments("^7kept\nalso kept\n^8more\n", "kept\nalso kept\nmore\n"),
                arguments("before\n^[2J^[Hafter\n", "before\nafter\n"),
                arguments("a^[3Cb\n", "a   b\n"),
                arguments("^]0;title\u0007^]8;;http://localhost/^\\link^]8;;^\\\n", "link\n"),
                arguments("^]never ended\nnext\n", "\nnext\n"),
                arguments("\u009b31mbell\u0007\u007f\u0085\f\tcafé £\n", "bell\tcafé £\n"),
                arguments("a\0b\0", "a␀b␀"));
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource("displays")
    void whatAPersonWouldBeLeftLookingAtIsKept(String written, String seen) throws IOException {
        assertThat(clean(written)).isEqualTo(seen);
    }

    @ParameterizedTest(name = "{index}")
    @ValueSource(
            strings = {
                "hunter2-^[1msecret^[0m-value",
                "hunter2-\u0007secret-value",
                "hunter2-x\bsecret-value",
                "hunter2-secret-\r^[15Cvalue",
                "hunter2-^]0;title\u0007secret-value"
            })
    void cleaningNeverAssemblesASecret(String written) throws IOException {
        assertThat(clean(written)).isEqualTo("[masked KEY]");
    }

    @Test
    void cleaningNeverUncoversAPartOfASecret() throws IOException {
        assertThat(clean("tangerine^[1mpomelo")).isEqualTo("[masked CONTROLS]");
        assertThat(clean("hunter2-^[1msecret-value\b!")).isEqualTo("[masked KEY!");
        assertThat(clean("first-line-of-key\r\nsecond-line-of-key\r\n")).isEqualTo("[masked LINES]\n");
    }

    @Test
    void theLinesThatAreHeldNeverShowTheRestOfASecretWhoseStartWasPassedOn() throws IOException {
        var cleaner = new OutputCleaner(mask, piece -> {});
        cleaner.write("first-line-of-key\r\n".getBytes(UTF_8));
        cleaner.settle();
        cleaner.write("second-line-of-key\r\n".getBytes(UTF_8));

        assertThat(new String(cleaner.held(), UTF_8)).doesNotContain("line-of-key");
    }

    @Test
    void dataThatACarriageReturnOverwroteGetsANoteAndAProgressBarNone() {
        String swap = "printf '1,alice\\r\\n' | awk -F, '{print $2, $1}'";
        assertThat(ok("bash", "command", swap)).startsWith(" 1\n").contains("Carriage returns overwrote", "od -c");
        ok("bash", "command", swap, "background", true);
        ok("job", "action", "status", "wait", 60);
        assertThat(ok("job", "action", "output")).contains("Carriage returns overwrote");

        assertThat(ok("bash", "command", "printf '1%%\\r99%%\\rdone\\r\\nwait\\r\\033[Kok\\n'"))
                .isEqualTo("done\nok\n");
    }

    @Test
    void aCursorStepPassesAtMostOneCharactersWorthOfStrayBytes() throws IOException {
        var text = new ByteArrayOutputStream();
        try (var screen = new Screen(text)) {
            screen.write(("a" + "\u0080".repeat(7000) + "\b!").getBytes(ISO_8859_1));
        }
        assertThat(text.size()).isEqualTo(1 + 7000 - 4 + 1);
    }

    @Test
    void otherVirtualThreadsRunWhileEveryCarrierCouldBeCleaning() throws Exception {
        byte[] noise = "\u001b[200A\u001b[200B".repeat(1000).getBytes(UTF_8);
        var started = new CountDownLatch(Runtime.getRuntime().availableProcessors());
        var done = new AtomicBoolean();
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (long i = started.getCount(); i > 0; i--) {
                var unused = threads.submit(() -> {
                    var cleaner = new OutputCleaner(mask, piece -> {});
                    for (started.countDown(); !done.get(); ) {
                        cleaner.write(noise);
                    }
                    return null;
                });
            }
            try {
                started.await();
                assertThat(threads.submit(() -> "ran").get(1, TimeUnit.MINUTES)).isEqualTo("ran");
            } finally {
                done.set(true);
            }
        }
    }

    @Test
    void endlessOutputOfAnyShapeIsPassedOnAndLittleIsHeld() throws IOException {
        for (String unit : List.of("x", "line\n", "^[200C\n", "x".repeat(8000) + "\n")) {
            var passed = new AtomicLong();
            var cleaner = new OutputCleaner(mask, piece -> {
                assertThat(piece.length).isLessThan(2 << 20);
                passed.addAndGet(piece.length);
            });
            int width = unit.startsWith("^") ? 201 : unit.length();
            int times = 8_000_000 / width;

            cleaner.write(unit.replace('^', '\u001b').repeat(times).getBytes(ISO_8859_1));

            assertThat(cleaner.held().length).isLessThan(2 << 20);
            assertThat(passed.get() + cleaner.held().length).isEqualTo((long) times * width);
        }
    }

    private String clean(String written) throws IOException {
        var text = new ByteArrayOutputStream();
        try (var cleaner = new OutputCleaner(mask, text::writeBytes)) {
            cleaner.write(written.replace('^', '\u001b').getBytes(UTF_8));
        }
        return OutputText.decode(text.toByteArray());
    }
}
