package dev.mikan.app.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.Outcome;
import dev.mikan.WorkspaceMount;
import dev.mikan.app.wire.WireJson;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.MikanProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class AuditLogTest {
    private static final ConversationId D1 = new ConversationId("D1");
    private static final int LINES_EACH = 1500;

    @TempDir
    Path state;

    private final List<Event> warnings = new ArrayList<>();

    @Test
    void eachKindOfChangeIsOneLineAndProgressIsNone() {
        Stream<Event> events = Stream.of(
                new Event.CommandStarted(D1, "make"),
                new Event.CommandEnded(D1, "make", new Outcome.Exited(2), Duration.ofMillis(7)),
                new Event.JobStarted(D1, "j1", "serve"),
                new Event.TerminalOpened(D1, "t1", "vi"),
                new Event.TerminalEnded(D1, "t1", new Outcome.Exited(1), Duration.ofMillis(9)),
                new Event.PreviewChanged(D1, "create", "p1", 3000),
                new Event.FileChanged(D1, "edit", "a.txt"),
                new Event.LimitsChanged(D1, "boost", Limits.NONE.withCpus(0.5)),
                new Event.MountChanged(D1, WorkspaceMount.FULL),
                new Event.VaultChanged("d1", "set", "KEY"),
                new Event.Egress(D1, "a.test", 443, "allowed", "GET /\"x", List.of("A", "B"), 1),
                new Event.Egress(D1, "b.test", 0, "not_allowed", "", List.of(), 3),
                new Event.EgressChanged(D1, List.of("a.test", "*.b.test")),
                new Event.Lifecycle(D1, Event.Transition.STOPPED, "idle"),
                new TokensChanged(D1, "issue"),
                new Event.Deleted(D1, Path.of("/state/vaults/d1")),
                new Event.Progress("pulling"));

        String lines = events.flatMap(event -> AuditLine.of(event, 3_723_004, "serve").stream())
                .collect(Collectors.joining());

        assertThat(lines.replace("{\"time\":\"1970-01-01T01:02:03.004Z\",\"via\":\"serve\",\"event\":", ""))
                .isEqualTo("""
                "start","conversation":"D1","command":"make"}
                "command","conversation":"D1","command":"make","outcome":"exited","exitCode":2,"durationMs":7}
                "job","conversation":"D1","job":"j1","command":"serve"}
                "terminal","conversation":"D1","action":"open","terminal":"t1","command":"vi"}
                "terminal","conversation":"D1","action":"end","terminal":"t1","outcome":"exited","exitCode":1,"durationMs":9}
                "preview","conversation":"D1","action":"create","preview":"p1","port":3000}
                "file","conversation":"D1","action":"edit","path":"a.txt"}
                "limits","conversation":"D1","cause":"boost","cpus":0.5,"memoryBytes":null}
                "mount","conversation":"D1","mount":"full"}
                "vault","vault":"d1","action":"set","name":"KEY"}
                "egress","conversation":"D1","host":"a.test","port":443,"verdict":"allowed","request":"GET /\\"x","secrets":["A","B"],"count":1}
                "egress","conversation":"D1","host":"b.test","port":0,"verdict":"not_allowed","count":3}
                "allowlist","conversation":"D1","added":["a.test","*.b.test"]}
                "lifecycle","conversation":"D1","transition":"stopped","reason":"idle"}
                "tokens","conversation":"D1","action":"issue"}
                "deleted","conversation":"D1","path":"/state/vaults/d1"}
                """);
    }

    @Test
    void aCommandsTextStaysTextAndALongOneSaysWhatIsLeftOut() throws IOException {
        String hostile = "a\"}\n{\"event\":\"x\\\r\033[2J\u009b\u2028\u200f" + (char) 0x202e + "橘";
        var log = new AuditLog(state, "exec", warnings::add);

        log.accept(command(hostile));
        log.accept(command("x".repeat(AuditLine.MAX_TEXT_CHARS - 1) + "🍊y"));

        List<JsonNode> lines = read(state);
        assertThat(lines.get(0).get("command").asString()).isEqualTo(hostile);
        assertThat(lines.get(1).get("commandOmitted").asInt()).isEqualTo(3);
        assertThat(Files.readString(state.resolve("audit/audit.jsonl")))
                .matches("[ -~橘\n]*")
                .hasLineCount(2);
    }

    @Test
    void rotationKeepsTenPrivateFilesWithTheNewestLines() throws IOException {
        var log = new AuditLog(state, "exec", warnings::add, 1);

        IntStream.range(0, 15).forEach(i -> log.accept(command("" + i)));

        assertThat(read(state))
                .map(line -> line.get("command").asInt())
                .containsExactly(14, 13, 12, 11, 10, 9, 8, 7, 6);
        for (Path file : PrivateFiles.entries(state.resolve("audit"))) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                    .isEqualTo("rw-------");
        }
    }

    @Test
    void processesThatWriteAndRotateAtOnceLoseAndMixNothing() throws IOException {
        var writers = new ArrayList<Process>();
        for (String name : List.of("a", "b", "c")) {
            String java =
                    Path.of(System.getProperty("java.home"), "bin", "java").toString();
            writers.add(new ProcessBuilder(
                            java,
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            System.getProperty("java.class.path"),
                            Writer.class.getName(),
                            state.toString(),
                            name)
                    .start());
        }
        for (Process writer : writers) {
            assertThat(writer.getInputStream().read()).isEqualTo('!');
        }
        for (Process writer : writers) {
            writer.getOutputStream().close();
        }
        assertThat(writers).allMatch(writer -> writer.onExit().join().exitValue() == 0);

        assertThat(read(state).stream()
                        .map(line -> line.get("command").asString())
                        .toList())
                .hasSize(3 * LINES_EACH)
                .doesNotHaveDuplicates();
        assertThat(state.resolve("audit/audit.2.jsonl")).exists();
    }

    @Test
    void aLogThatCannotBeWrittenWarnsOnceAndRecovers() throws IOException {
        var log = new AuditLog(state, "exec", warnings::add);
        Files.createFile(state.resolve("audit"));

        log.accept(command("lost"));
        log.accept(command("lost too"));
        Files.delete(state.resolve("audit"));
        log.accept(command("kept"));

        assertThat(warnings).singleElement().asString().contains("missing from the audit log");
        assertThat(read(state)).map(line -> line.get("command").asString()).containsExactly("kept");
    }

    @Test
    void theCommandLineLogsWhatItChangesWithSecretsMasked() throws IOException {
        var mikan = MikanProcess.in(state);

        mikan.feed("hunter2secret", "vault", "set", "KEY").orThrow();
        mikan.run("exec", "workspace", "--", "echo hunter2secret").orThrow();

        List<JsonNode> lines = read(mikan.stateDirectory());
        assertThat(lines)
                .map(line ->
                        line.get("via").asString() + " " + line.get("event").asString())
                .containsExactly("vault vault", "exec start", "exec command");
        assertThat(lines.toString()).contains("echo ").doesNotContain("hunter2");
    }

    private static Event command(String text) {
        return new Event.CommandEnded(D1, text, new Outcome.Cancelled(), Duration.ZERO);
    }

    private static List<JsonNode> read(Path state) throws IOException {
        var lines = new ArrayList<JsonNode>();
        for (Path file : PrivateFiles.entries(state.resolve("audit"))) {
            Files.readAllLines(file).forEach(line -> lines.add(WireJson.MAPPER.readTree(line)));
        }
        return lines;
    }

    /** Says that it is ready, and writes its lines once its stdin ends. */
    static final class Writer {
        private Writer() {}

        public static void main(String[] arguments) throws IOException {
            var log = new AuditLog(Path.of(arguments[0]), "exec", System.err::println, 100_000);
            System.out.print('!');
            System.out.flush();
            var unused = System.in.read();
            IntStream.range(0, LINES_EACH).forEach(i -> log.accept(command(arguments[1] + i)));
        }
    }
}
