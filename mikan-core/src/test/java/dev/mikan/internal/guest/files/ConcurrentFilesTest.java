package dev.mikan.internal.guest.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.SandboxFiles;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.Placement;
import dev.mikan.testing.ChildJvm;
import dev.mikan.testing.Program;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** File operations of several conversations and processes at once. */
class ConcurrentFilesTest {
    private static final String MEMORY = "/workspace/MEMORY.md";
    private static final int EDITS = 20;

    @TempDir
    Path directory;

    @BeforeEach
    void requireBubblewrap() {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/bwrap")), "bubblewrap is not installed");
    }

    @ParameterizedTest
    @CsvSource({
        "local, PRIVATE, /workspace/MEMORY.md, ../MEMORY.md",
        "local, FULL, /workspace/MEMORY.md, link",
        "local, PRIVATE, /workspace/skills/s.md, link",
        "host, , notes/n.md, link"
    })
    void noEditOfAnotherProcessIsLost(String mode, WorkspaceMount mount, String path, String otherSpelling)
            throws Exception {
        try (Sandboxes sandboxes = open(mode, directory)) {
            Sandbox sandbox = sandboxes.conversation("a");
            if (mount != null) {
                sandbox.setMount(mount);
            }
            sandbox.files().write(path, (lines("a", "old") + lines("b", "old")).getBytes(UTF_8));
            sandboxes.conversation("b").run("ln -s " + path + " link");
            Process other = new ProcessBuilder(ChildJvm.command("64m", Editor.class, mode, directory, otherSpelling))
                    .redirectErrorStream(true)
                    .start();
            try {
                assertThat(other.inputReader().readLine()).isEqualTo("ready");
                editAll(sandbox, path);
                assertThat(other.inputReader().lines()).isEmpty();
            } finally {
                other.destroyForcibly();
            }
            assertThat(sandbox.files().read(path)).asString(UTF_8).isEqualTo(lines("a", "new") + lines("b", "new"));
        }
    }

    @Test
    void anEditNeverUndoesAWriteOrADelete() {
        try (Sandboxes sandboxes = open("host", directory)) {
            SandboxFiles writer = sandboxes.conversation("a").files();
            SandboxFiles editor = sandboxes.conversation("b").files();
            var done = new CompletableFuture<Boolean>();
            var edits = inBackground(() -> {
                while (!done.isDone()) {
                    try {
                        editor.edit("f", "mark", "mark+");
                    } catch (MikanException e) {
                        assertThat(e.getMessage()).containsAnyOf("keeps changing", "does not exist");
                    }
                }
            });
            try {
                for (int n = 0; n < 100; n++) {
                    writer.write("f", (n + " mark").getBytes(UTF_8));
                    assertThat(writer.read("f")).asString(UTF_8).startsWith(n + " mark");
                    if (n % 2 == 0) {
                        writer.delete("f");
                        assertThat(writer.list("."))
                                .extracting(SandboxFiles.Entry::name)
                                .doesNotContain("f");
                    }
                }
            } finally {
                done.complete(true);
                edits.join();
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"true", "false"})
    void aReadSeesOneWholeVersionOfTheMemoryFile(boolean replacedOnTheHost) {
        List<String> versions = List.of("a".repeat(3 << 20), "b".repeat(2 << 20));
        try (Sandboxes sandboxes = open("local", directory)) {
            Sandbox writer = sandboxes.conversation("a");
            SandboxFiles reader = sandboxes.conversation("b").files();
            writer.files().write(MEMORY, versions.getFirst().getBytes(UTF_8));
            var seen = new HashSet<String>();
            seen.add(summary(reader.read(MEMORY)));
            var writes = inBackground(() -> {
                for (int n = 1; n <= 25; n++) {
                    if (replacedOnTheHost) {
                        replaceOnTheHost(versions.get(n % 2));
                        writer.run("true");
                    } else {
                        writer.files().write(MEMORY, versions.get(n % 2).getBytes(UTF_8));
                    }
                }
            });
            while (!writes.isDone()) {
                seen.add(summary(reader.read(MEMORY)));
            }
            writes.join();
            seen.add(summary(reader.read(MEMORY)));
            assertThat(seen).containsExactlyInAnyOrder("3145728 of a", "2097152 of b");
        }
    }

    @Test
    void aReaderThatStallsHoldsUpNoWriterAndStillGetsItsVersion() {
        try (Sandboxes sandboxes = open("local", directory)) {
            SandboxFiles writer = sandboxes.conversation("a").files();
            writer.write(MEMORY, "a".repeat(8 << 20).getBytes(UTF_8));
            var target = new ByteArrayOutputStream() {
                @Override
                public synchronized void write(byte[] bytes, int offset, int length) {
                    if (size() == 0) {
                        writer.write(MEMORY, "b".repeat(8 << 20).getBytes(UTF_8));
                    }
                    super.write(bytes, offset, length);
                }
            };
            sandboxes.conversation("b").files().read(MEMORY, target);
            assertThat(summary(target.toByteArray())).isEqualTo("8388608 of a");
            assertThat(summary(writer.read(MEMORY))).isEqualTo("8388608 of b");
        }
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void aGuestThatStallsInACommitIsEndedAndOthersGoOn() throws IOException {
        try (Sandboxes sandboxes = open("local", directory)) {
            Sandbox stalling = sandboxes.conversation("a");
            SandboxFiles other = sandboxes.conversation("b").files();
            String padding = " ".repeat(1 << 20);
            other.write(MEMORY, ("one two" + padding).getBytes(UTF_8));
            other.write("own", "old".getBytes(UTF_8));
            // The commit saves the old content first, and finds a pipe there that nobody empties.
            var content = new InputStream() {
                @Override
                public int read() {
                    stalling.run("until set -- /tmp/.mikan-tmp-*; [ -e $1 ]; do :; done; mkfifo $1.old;"
                            + " (exec <$1.old; touch stalled; sleep 300) >/dev/null 2>&1 &");
                    return -1;
                }

                @Override
                public int read(byte[] buffer, int offset, int length) {
                    return read();
                }
            };
            var stalled = inBackground(() -> stalling.files().write(MEMORY, content));
            Awaitility.await().forever().until(() -> Files.exists(directory.resolve("workspace/a/stalled")));

            other.edit("own", "old", "new");
            assertThat(stalled).isNotDone();
            other.edit(MEMORY, "two", "2");
            assertThat(stalled.handle((result, failure) -> failure).join()).hasMessageContaining("too slow");
            assertThat(Files.readString(directory.resolve("workspace/MEMORY.md"))
                            .strip())
                    .isEqualTo("one 2");
        }
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void aGuestThatStopsAnsweringInAnEditLosesItsLocksAndHoldsUpNoSmallEdit() {
        var holdsTheLocks = new CompletableFuture<Integer>();
        var end = new CompletableFuture<GuestCommands.Reply>();
        GuestCommands frozen = (command, stdout) -> {
            try {
                if (command.stdin().isEmpty()) {
                    stdout.write(MEMORY.getBytes(UTF_8));
                    return new GuestCommands.Reply(new Outcome.Exited(0), "");
                }
                holdsTheLocks.complete(command.stdin().get().read());
                return end.join();
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        };
        try (Sandboxes sandboxes = open("local", directory)) {
            SandboxFiles other = sandboxes.conversation("b").files();
            other.write(MEMORY, "old".getBytes(UTF_8));
            var context = new GuestFiles.Context(
                    StateDirectory.open(directory.resolve("state"), Optional.empty()),
                    new Placement(new ConversationId("a"), "a", "a", directory, directory),
                    sandboxes.capabilities(),
                    WorkspaceMount.PRIVATE);
            var files = new GuestFiles(frozen, context);
            // Its new text takes the whole of the heap budget.
            String longText = "x".repeat((int) (Runtime.getRuntime().maxMemory() / 11));
            var stalled =
                    inBackground(() -> files.edit(new EditRequest(MEMORY, "old", longText, false, Optional.empty())));
            holdsTheLocks.join();

            other.edit(MEMORY, "old", "new");
            assertThat(other.read(MEMORY)).asString(UTF_8).isEqualTo("new");
            assertThat(stalled).isNotDone();
        } finally {
            end.complete(new GuestCommands.Reply(new Outcome.TimedOut(), ""));
        }
    }

    @ParameterizedTest
    @CsvSource({"3", "3000000"})
    void eightEditsOfTheLargestFilesFitASmallHeap(int textLength) throws IOException {
        Path workspace = Files.createDirectory(directory.resolve("workspace"));
        String rest = "x".repeat((16 << 20) - textLength - 1);
        for (int n = 0; n < 8; n++) {
            Files.writeString(workspace.resolve("f" + n), rest + "o".repeat(textLength) + "\n");
        }
        Program.run(ChildJvm.command("256m", LargeEditor.class, directory, textLength), Map.of())
                .orThrow();
        Path expected = Files.writeString(directory.resolve("expected"), rest + "new\n");
        for (int n = 0; n < 8; n++) {
            assertThat(Files.mismatch(workspace.resolve("f" + n), expected)).isEqualTo(-1);
        }
    }

    private void replaceOnTheHost(String content) {
        try {
            Path draft = Files.writeString(directory.resolve("draft"), content);
            Files.move(draft, directory.resolve("workspace/MEMORY.md"), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static String summary(byte[] content) {
        return content.length + " of "
                + new String(content, UTF_8)
                        .chars()
                        .distinct()
                        .mapToObj(Character::toString)
                        .collect(Collectors.joining());
    }

    private static CompletableFuture<Void> inBackground(Runnable work) {
        return CompletableFuture.runAsync(
                work, task -> Thread.ofPlatform().daemon().start(task));
    }

    private static Sandboxes open(String mode, Path directory) {
        return Sandboxes.builder()
                .mode(mode)
                .workspace(directory.resolve("workspace"))
                .stateDirectory(directory.resolve("state"))
                .open();
    }

    private static String lines(String owner, String word) {
        return IntStream.range(0, EDITS)
                .mapToObj(n -> owner + n + " " + word + "\n")
                .collect(Collectors.joining());
    }

    private static void editAll(Sandbox sandbox, String path) {
        for (int n = 0; n < EDITS; n++) {
            String line = sandbox.id().value() + n;
            sandbox.files().edit(path, line + " old", line + " new");
        }
    }

    static final class Editor {
        private Editor() {}

        public static void main(String[] arguments) {
            try (Sandboxes sandboxes = open(arguments[0], Path.of(arguments[1]))) {
                Sandbox sandbox = sandboxes.conversation("b");
                sandbox.files().read(arguments[2]);
                System.out.println("ready");
                editAll(sandbox, arguments[2]);
            }
        }
    }

    static final class LargeEditor {
        private LargeEditor() {}

        public static void main(String[] arguments) {
            String oldText = "o".repeat(Integer.parseInt(arguments[1])) + "\n";
            try (Sandboxes sandboxes = open("host", Path.of(arguments[0]))) {
                IntStream.range(0, 8)
                        .forEach(n -> sandboxes.conversation("c" + n).warm());
                IntStream.range(0, 8)
                        .mapToObj(n -> inBackground(
                                () -> sandboxes.conversation("c" + n).files().edit("f" + n, oldText, "new\n")))
                        .toList()
                        .forEach(CompletableFuture::join);
            }
        }
    }
}
