package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.mikan.ConversationId;
import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
class DamagedStateTest extends ApiFixture {
    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE})
    void anEmptyRecordCostsOnlyItsOwnConversation(String mode) throws IOException {
        settings("'maxRunning': 2, 'network': 'none'");
        Sandboxes sandboxes = open(mode);
        output(sandboxes.conversation(id + "a"), "true");
        output(sandboxes.conversation(id + "b"), "true");
        Path facts = Files.writeString(state.resolve("conversations/" + id + "a/facts"), "");

        assertThat(sandboxes.list()).extracting(SandboxStatus::key).containsExactly(id + "b");
        assertThat(warnings()).anyMatch(warning -> warning.contains(facts.toString()));
        output(sandboxes.conversation(id + "c"), "true");
        idle();
        assertThat(sandboxes.prune()).containsExactly(new ConversationId(id + "c"));
        assertRefused(Kind.STORAGE, () -> sandboxes.conversation(id + "a").run("true"), facts.toString());
        assertThat(builder(mode).diagnose())
                .filteredOn(finding -> finding.level() == Finding.Level.PROBLEM)
                .singleElement()
                .satisfies(finding -> assertThat(finding.detail()).contains(facts.toString()));
    }

    @Test
    void aRunningSandboxWithADamagedRecordGivesWayWhenNoOtherCan() throws IOException {
        settings("'maxRunning': 1");
        Sandboxes sandboxes = open(LOCAL);
        output(sandboxes.conversation("c"), "true");
        Files.writeString(state.resolve("conversations/c/facts"), "");
        assertThat(output(sandboxes.conversation("d"), "echo in")).isEqualTo("in");
    }

    @Test
    void anIdWithAHashedKeyOutlivesDamageToThePlainOne() throws IOException {
        Sandboxes sandboxes = open(HOST);
        output(sandboxes.conversation("c"), "true");
        output(sandboxes.conversation("C"), "true");
        Files.writeString(state.resolve("conversations/c/facts"), "");
        assertThat(output(open(HOST).conversation("C"), "echo ok")).isEqualTo("ok");
    }

    @ParameterizedTest
    @ValueSource(strings = {"rm conversations/c/facts", "rm -r conversations"})
    void aMissingRecordNeverGivesAVaultToAnotherId(String damage) {
        builder(LOCAL).openVaults().conversation("c").putEnv("TOKEN", "tangerine");
        shell("cd " + state + "; " + damage);

        Sandboxes sandboxes = open(LOCAL);
        assertThat(output(sandboxes.conversation("C"), "echo \"[$TOKEN]\"")).isEqualTo("[]");
        assertThat(output(sandboxes.conversation("c"), "echo \"[$TOKEN]\"")).isEqualTo("[tangerine]");
        assertThat(state.resolve("conversations/c/facts")).content().startsWith("id=c\n");
    }

    /** The first release kept no second record of a key's owner. */
    @ParameterizedTest
    @ValueSource(strings = {"rm conversations/c/facts", "rm -r conversations"})
    void aKeyWhoseOwnerIsUnknownIsRefusedToEveryId(String damage) {
        try (Sandboxes first = builder(LOCAL).open()) {
            first.conversation("c").vault().putEnv("TOKEN", "tangerine");
            output(first.conversation("c"), "true");
        }
        shell("cd " + state + "; rm -rf vaults/.mikan-owners; " + damage);

        Sandboxes sandboxes = open(LOCAL);
        assertRefused(Kind.STORAGE, () -> sandboxes.conversation("C").run("true"), "conversations/c/facts", "id=ID");
        assertRefused(Kind.STORAGE, sandboxes.conversation("C").vault()::envNames, "conversations/c/facts");
        shell("cd " + state + "; mkdir -p conversations/c; echo id=c > conversations/c/facts");
        assertThat(output(sandboxes.conversation("c"), "echo $TOKEN")).isEqualTo("tangerine");
    }

    @Test
    void doctorFailsOnAStateDirectoryThatCannotBeWritten() throws IOException {
        output(open(HOST).conversation("a"), "true");
        Process other = new ProcessBuilder(
                        "unshare",
                        "-rm",
                        "sh",
                        "-ec",
                        "mount --bind -o ro \"$0\" \"$0\"; exec \"$@\"",
                        state.toString(),
                        Path.of(System.getProperty("java.home"), "bin/java").toString(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        PrintFindings.class.getName(),
                        state.toString())
                .redirectErrorStream(true)
                .start();
        String findings = new String(other.getInputStream().readAllBytes(), UTF_8);
        assumeFalse(findings.startsWith("unshare:"), "user namespaces are blocked");
        assertThat(findings.lines())
                .anyMatch(line -> line.contains("PROBLEM") && line.contains(state + " cannot be written"));
    }

    static final class PrintFindings {
        private PrintFindings() {}

        public static void main(String[] arguments) {
            Sandboxes.builder().stateDirectory(Path.of(arguments[0])).diagnose().forEach(System.out::println);
        }
    }
}
