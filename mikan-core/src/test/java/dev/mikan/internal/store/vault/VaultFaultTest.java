package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.testing.Program;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real processes, a real kill and a disk that is really full. */
class VaultFaultTest {
    @TempDir
    Path state;

    private final List<Process> processes = new ArrayList<>();

    @AfterEach
    void endProcesses() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
    }

    private List<String> writer(String... arguments) {
        return Stream.concat(
                        Stream.of(
                                System.getProperty("java.home") + "/bin/java",
                                "-XX:TieredStopAtLevel=1",
                                "-XX:+UseSerialGC",
                                "-XX:-UsePerfData",
                                "-cp",
                                System.getProperty("java.class.path"),
                                VaultWriter.class.getName(),
                                state.toString()),
                        Stream.of(arguments))
                .toList();
    }

    private Process start(String... arguments) throws IOException {
        processes.add(
                new ProcessBuilder(writer(arguments)).redirectErrorStream(true).start());
        return processes.getLast();
    }

    private StoredVault vault() {
        return TestVaults.open(state, event -> {}).byKey("d1");
    }

    @Test
    void twoProcessesThatSetDifferentNamesAtOnceLoseNone() throws Exception {
        start("set", "A");
        start("set", "B");
        for (Process process : processes) {
            assertThat(process.inputReader(UTF_8).readLine()).isEqualTo("ready");
        }
        for (Process process : processes) {
            process.getOutputStream().close();
        }
        for (Process process : processes) {
            assertThat(process.waitFor()).isZero();
        }
        assertThat(vault().snapshot().variables()).hasSize(80);
    }

    @Test
    void aKillDuringAWriteLeavesTheVaultWholeAndUnlocked() throws Exception {
        File directory = state.resolve("vaults/d1").toFile();
        StoredVault vault = vault();
        vault.putEnv(Map.of("KEPT", "kept", "A", VaultWriter.large(0), "B", VaultWriter.large(0)));
        vault.putFile("key", VaultWriter.large(0).repeat(20).getBytes(UTF_8));
        // Until a kill has provably hit a write, which leaves a temporary file.
        while (directory.list().length == 2) {
            Process process = start("churn");
            await().atMost(Duration.ofMinutes(1))
                    .pollInSameThread()
                    .pollInterval(Duration.ofMillis(1))
                    .until(() -> directory.list().length > 2);
            process.destroyForcibly().waitFor();

            Map<String, String> variables = vault.snapshot().variables();
            assertThat(variables).containsEntry("KEPT", "kept").containsEntry("B", variables.get("A"));
            assertThat(variables.get("A").length()).isEqualTo(100_000);
            assertThat(vault.snapshot().files())
                    .singleElement()
                    .extracting(CredentialFile::size)
                    .isEqualTo(2_000_000L);
        }
        vault.putEnv("NEXT", "1");
        assertThat(directory.list()).containsExactlyInAnyOrder("env", "key");
    }

    @Test
    void aFullDiskIsNamedAndChangesNothing() {
        String mount = "mount -t tmpfs -o size=256k,mode=700 none \"$0\" && exec \"$@\"";
        assumeTrue(
                Program.run(List.of("sh", "-c", "unshare -rm mount -t tmpfs none \"$0\"", state.toString()), Map.of())
                                .exitCode()
                        == 0,
                "a small disk needs unshare and user namespaces");
        var command = new ArrayList<>(List.of("unshare", "-rm", "sh", "-c", mount, state.toString()));
        command.addAll(writer("fill"));
        assertThat(Program.run(command, Map.of()).orThrow().lines())
                .satisfiesExactly(
                        line -> assertThat(line).startsWith("STORAGE").contains("d1/env", "No space left"),
                        line -> assertThat(line).startsWith("STORAGE").contains("d1/key", "No space left"),
                        line -> assertThat(line).isEqualTo("{A=old} /old old [.mikan-targets, env, key]"));
    }
}
