package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.MikanProcess.Running;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExecTest extends WithMikan {
    @Test
    void theStreamsStayApartAndTheCommandsCodeIsMikans() {
        Program ran = mikan.run("exec", "new/demo", "--", "printf out; printf err >&2; touch made; exit 7");

        assertThat(ran.stdout()).isEqualTo("out");
        assertThat(ran.stderr()).isEqualTo("err");
        assertThat(ran.exitCode()).isEqualTo(7);
        assertThat(directory.resolve("new/demo/made")).exists();
    }

    @Test
    void theShellIsShUnlessAnotherIsNamed() {
        assertThat(mikan.run("exec", "demo", "--", "echo $0").stdout()).isEqualTo("sh\n");
        assertThat(mikan.run("exec", "--shell=auto", "demo", "--", "echo $0 {a,b}")
                        .stdout())
                .isEqualTo("bash a b\n");
        assertThat(mikan.run("exec", "--shell=bash -x", "demo", "--", "true").exitCode())
                .isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"exec --conversation=D1", "--conversation D1 exec"})
    void severalWordsKeepTheirBoundaries(String start) throws IOException {
        Files.writeString(directory.resolve("file"), "expanded");
        String[] arguments = Stream.concat(
                        Stream.of(start.split(" ")),
                        Stream.of("demo", "--", "printf", "[%s]", "a b", "", "it's $HOME *", "@file", "--", "-h", "蜜柑"))
                .toArray(String[]::new);

        assertThat(mikan.run(arguments).orThrow()).isEqualTo("[a b][][it's $HOME *][@file][--][-h][蜜柑]");
    }

    @Test
    void theDirectoryAndVariablesReachTheCommandButMikansOwnSecretsDoNot() throws IOException {
        Files.createDirectories(directory.resolve("demo/sub"));
        mikan.env("MIKAN_API_TOKEN", "operator-token").env("MIKAN_PASSED", "on purpose");
        String script = "echo \"${PWD##*/}|$A|$MIKAN_PASSED|$MIKAN_API_TOKEN\"";

        Program ran = mikan.run("exec", "--cwd", "sub", "--env", "A=x=y ", "-e", "MIKAN_PASSED", "demo", "--", script);

        assertThat(ran.orThrow()).isEqualTo("sub|x=y |on purpose|");
    }

    @Test
    void everyByteOfStdinComesBack() throws IOException {
        byte[] bytes = new byte[3 << 20];
        new Random(1).nextBytes(bytes);

        try (Running running = mikan.start("exec", "-i", "demo", "--", "cat")) {
            try (OutputStream stdin = running.process().getOutputStream()) {
                stdin.write(bytes);
            }
            assertThat(running.finish().exitCode()).isZero();
            assertThat(running.stdoutBytes()).isEqualTo(bytes);
        }
    }

    @Test
    void itEndsWithTheCommandWhileItsOwnStdinStaysOpen() {
        try (Running without = mikan.start("exec", "demo", "--", "cat; echo hi");
                Running with = mikan.start("exec", "-i", "demo", "--", "echo hi")) {
            assertThat(without.finish().orThrow()).isEqualTo("hi");
            assertThat(with.finish().orThrow()).isEqualTo("hi");
        }
    }

    @Test
    void aTimeoutExitsWith124() {
        Program ran = mikan.run("exec", "--timeout=0.3", "demo", "--", "sleep 300");

        assertThat(ran.exitCode()).isEqualTo(124);
        assertThat(ran.stderr()).isEqualTo("mikan: The command timed out, and was ended.\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"INT", "TERM"})
    void aSignalCancelsTheCommandAndKeepsItsLastWords(String signal) {
        String script = "trap 'echo tidied; exit' TERM; sleep 300 & echo child $!; wait";
        try (Running running = mikan.start("exec", "demo", "--", script)) {
            long child = Long.parseLong(running.awaitOutput("child (\\d+)\n").group(1));
            running.signal(signal);
            Program ran = running.finish();

            assertThat(ran.exitCode()).isEqualTo(130);
            assertThat(ran.stdout()).endsWith("tidied\n");
            assertThat(ProcessHandle.of(child).flatMap(found -> found.info().command()))
                    .isEmpty();
        }
    }

    @Test
    void aReaderThatLeavesEndsTheCommandQuietly() {
        Program ran = inShell("{ \"$@\"; echo \"code $?\" >&2; } | head -n 1", "exec", "demo", "--", "yes");

        assertThat(ran.stdout()).isEqualTo("y\n");
        assertThat(ran.stderr()).isEqualTo("code 141\n");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void outputThatCannotBeWrittenIsAFailure() {
        Program ran = inShell("\"$@\" >/dev/full", "exec", "demo", "--", "echo lost");

        assertThat(ran.exitCode()).isEqualTo(125);
        assertThat(ran.stderr()).contains("No space left").hasLineCount(1);
    }

    @Test
    void anArgumentThatIsNotUtf8IsRefusedRatherThanChanged() {
        Program ran = inShell("\"$@\" \"--conversation=$(printf 'caf\\351')\" demo -- true", "exec");

        assertThat(ran.exitCode()).isEqualTo(2);
        assertThat(ran.stderr()).contains("not valid UTF-8").hasLineCount(1);
        assertThat(mikan.stateDirectory()).doesNotExist();
    }

    @Test
    void aFailureOfMikanIsOneLineAndExitsWith125() throws IOException {
        settings("{\"memory\": \"lots\"}");

        Program ran = mikan.run("exec", "demo", "--", "echo ran");

        assertThat(ran.exitCode()).isEqualTo(125);
        assertThat(ran.stdout()).isEmpty();
        assertThat(ran.stderr()).contains("settings.json", "memory").hasLineCount(1);
    }

    private Program inShell(String script, String... arguments) {
        var command = new ArrayList<>(List.of("sh", "-c", script, "sh"));
        command.addAll(mikan.command(arguments));
        try (Running running = mikan.launch(command)) {
            return running.finish();
        }
    }
}
