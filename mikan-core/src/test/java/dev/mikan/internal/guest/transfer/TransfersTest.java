package dev.mikan.internal.guest.transfer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.SandboxFiles.Transfer;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.tar.TarEntry;
import dev.mikan.testing.Program;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Push and pull against real tars in a directory that stands for the guest, and against archives that no tar makes. */
class TransfersTest {
    @TempDir
    Path directory;

    private Path host;
    private Path guest;
    private Path outside;
    private final List<Event> events = new CopyOnWriteArrayList<>();

    @BeforeEach
    void makeDirectories() throws IOException {
        host = Files.createDirectory(directory.resolve("host"));
        guest = Files.createDirectory(directory.resolve("guest"));
        outside = Files.createDirectory(directory.resolve("outside"));
        Files.writeString(outside.resolve("secret"), "safe");
    }

    @AfterEach
    void nothingOutsideHasChanged() throws IOException {
        assertThat(PrivateFiles.entries(directory)).containsExactly(guest, host, outside);
        assertThat(PrivateFiles.entries(outside)).containsExactly(outside.resolve("secret"));
        assertThat(outside.resolve("secret")).hasContent("safe");
        assertThat(Files.getAttribute(outside.resolve("secret"), "unix:nlink")).isEqualTo(1);
        assertThat(sh(directory, "find . -name '.mikan-*'; chmod -R u+w .")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "command tar \"$@\"",
                "busybox tar \"$@\"",
                "command tar \"$@\" $([ $1 != -c ] || echo --format=pax)"
            })
    void aTreeMakesTheRoundTripUnchanged(String tar) {
        assumeTrue(Files.exists(Path.of("/bin/busybox")), "BusyBox is not installed");
        String deep = "d".repeat(120) + "/" + "蜜".repeat(60);
        sh(
                host,
                "mkdir -p empty locked " + deep + "; echo deep > " + deep + "/f; ln -s " + deep
                        + "/f far; ln -s ../far locked/up;"
                        + " : > zero; head -c 512 /dev/urandom > block; head -c 70001 /dev/urandom > './-a b\\n\n\"c'; ln -s nowhere dangling;"
                        + " chmod 751 block; chmod 400 zero; chmod 555 locked; touch -d '2001-02-03 04:05:06' block");
        String describe =
                "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort; stat -c %Y block";
        String before = sh(host, describe);
        Transfers transfers = transfers(guestWith(tar));

        assertThat(transfers.push(".")).isEqualTo(new Transfer(7, 70_518, List.of()));
        assertThat(sh(guest, describe)).isEqualTo(before);
        PrivateFiles.entries(host).forEach(PrivateFiles::delete);
        assertThat(transfers.pull(".")).isEqualTo(new Transfer(7, 70_518, List.of()));
        assertThat(sh(host, describe)).isEqualTo(before);
        assertThat(transfers.pull(".").files()).isEqualTo(7);
        assertThat(sh(host, describe)).isEqualTo(before);
    }

    @Test
    void onlyTheNamedPathIsCopiedAndNothingIsDeleted() {
        sh(host, "mkdir a; echo 1 > 'a/x\\ty'; echo 2 > a/other");
        sh(guest, "mkdir a; echo 3 > a/theirs");
        transfers().push(host + "/a/x\\ty");
        sh(guest, "echo 4 >> 'a/x\\ty'");
        transfers().pull("./a//x\\ty");
        assertThat(sh(guest, "cat a/*")).isEqualTo("3\n1\n4");
        assertThat(sh(host, "cat a/*")).isEqualTo("2\n1\n4");
    }

    @Test
    void otherConversationsDirectoriesAreCopiedNeitherWay() {
        sh(host, "mkdir D2; echo theirs > D2/log; echo mine > note");
        assertThat(transfers().push(".").skipped()).containsExactly("'D2' is another conversation's directory");
        assertThat(sh(guest, "ls")).isEqualTo("note");
        sh(guest, "mkdir d2 D2; echo forged | tee d2/log > D2/log; ln -s D2/log peek; ln -s . here");
        assertThat(transfers().pull(".").skipped()).hasSize(4);
        assertThat(sh(host, "ls; cat D2/log")).isEqualTo("D2\nnote\ntheirs");
        assertRefused(Kind.DENIED, "another conversation's", () -> transfers().push("D2/log"));
    }

    @Test
    void pipesAndNamesThatAreNotTextAreSkippedAndNamed() {
        String odd = "mkfifo pipe; : > \"$(printf 'caf\\351')\"; : > plain";
        sh(host, odd);
        assertThat(transfers().push(".").skipped()).hasSize(2).contains("'pipe' is a device, a pipe or a socket");
        sh(host, "rm ./*");
        sh(guest, odd);
        assertThat(transfers().pull(".").skipped()).hasSize(2).anyMatch(line -> line.endsWith("is not UTF-8"));
        assertThat(sh(host, "ls")).isEqualTo("plain");
        sh(guest, "rm ./*");
    }

    @Test
    void hardLinksArriveAndSpecialBitsDoNot() {
        sh(guest, "echo x > a; ln a b; chmod 6755 a; mkdir d; chmod 3755 d");
        transfers().pull(".");
        assertThat(sh(host, "stat -c '%a %h' a b; stat -c %a d")).isEqualTo("755 2\n755 2\n755");
    }

    @Test
    void aPushThatIsCutOffLeavesTheOldFileWhole() {
        sh(host, "head -c 100000 /dev/zero > file");
        sh(guest, "echo old > file");
        GuestCommands cut = (command, stdout) -> {
            try (InputStream archive = command.stdin().orElseThrow()) {
                byte[] half = archive.readNBytes(50_000);
                String ended = "cat() { command cat; kill -TERM $$; }\n" + command.script();
                return run(ended, half, stdout);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        };
        assertRefused(Kind.UNAVAILABLE, "Could not push", () -> transfers(cut).push("file"));
        assertThat(guest.resolve("file")).hasContent("old");
    }

    @Test
    void aPullThatIsCutOffLeavesTheOldFileWhole() {
        sh(host, "echo old > file");
        byte[] half = Arrays.copyOf(new TarEntry("file", TarEntry.FILE, 0644, 9000, 0, "").encode(), 4000);
        assertRefused(
                Kind.UNAVAILABLE,
                "ends too early",
                () -> transfers(sending(half)).pull("."));
        assertThat(host.resolve("file")).hasContent("old");
    }

    @ParameterizedTest
    @ValueSource(strings = {"../outside/secret", "a/../../outside/new", "ABSOLUTE/secret", "b/sibling"})
    void anEntryOutsideTheRequestStopsThePull(String name) {
        String path = name.replace("ABSOLUTE", outside.toString());
        assertRefused(Kind.DENIED, "outside what was asked for", () -> pull("a", entry(path, TarEntry.FILE, "")));
        assertRefused(
                Kind.DENIED, "outside what was asked for", () -> pull("a", entry("a/h", TarEntry.HARD_LINK, path)));
        assertThat(sh(host, "find . ! -type d")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"ABSOLUTE", "../../outside", "../d/../../outside", "", "../D2/log"})
    void aSymbolicLinkThatLeadsOutsideIsSkipped(String target) {
        Transfer pulled = pull(
                ".",
                entry("d/link", TarEntry.SYMLINK, target.replace("ABSOLUTE", outside.toString())),
                entry("d/link/secret", TarEntry.FILE, ""));
        assertThat(pulled.skipped()).singleElement().asString().contains("leads outside");
        assertThat(sh(host, "find . -type l")).isEmpty();
    }

    @Test
    void aLinkThatIsAlreadyOnTheHostIsNeverFollowed() {
        sh(host, "ln -s ../outside out; ln -s ../outside/secret file");
        assertRefused(Kind.CONFLICT, "Move it away", () -> pull(".", entry("out/secret", TarEntry.FILE, "")));
        assertRefused(Kind.CONFLICT, "Move it away", () -> pull(".", entry("out/", TarEntry.DIRECTORY, "")));
        assertRefused(Kind.DENIED, "symbolic link", () -> transfers().push("out/secret"));
        assertThat(pull(".", entry("a", TarEntry.HARD_LINK, "out/secret"), entry("b", TarEntry.HARD_LINK, "file"))
                        .skipped())
                .hasSize(2);
        pull(".", entry("file", TarEntry.FILE, ""));
        assertThat(sh(host, "find . -type f -size 0")).isEqualTo("./file");
    }

    @Test
    void aDirectoryIsNeverReplacedAndADeviceIsNeverMade() {
        sh(host, "mkdir d; echo kept > d/f");
        assertRefused(Kind.CONFLICT, "is a file in the sandbox", () -> pull(".", entry("d", TarEntry.SYMLINK, "e")));
        assertThat(pull(".", entry("char", '3', ""), entry("block", '4', "")).skipped())
                .hasSize(2);
        assertThat(sh(host, "ls; cat d/f")).isEqualTo("d\nkept");
    }

    @Test
    void whatIsNoArchiveIsRefusedInBoundedMemory() {
        assertRefused(
                Kind.UNAVAILABLE,
                "cannot be read",
                () -> transfers(sending("motd\n".repeat(500).getBytes(UTF_8))).pull("."));
        assertRefused(
                Kind.UNAVAILABLE, "64 KiB", () -> pull(".", new TarEntry("n", TarEntry.LONG_NAME, 0, 1L << 40, 0, "")));
    }

    @Test
    void aSizeBeyondOctalDigitsIsWrittenAsTarReadsIt() throws IOException {
        var huge = new TarEntry("huge", TarEntry.FILE, 0644, 10L << 30, 0, "");
        assertThat(TarEntry.decode(huge.encode())).isEqualTo(huge);
        assertThat(Program.run(List.of("tar", "-tvf", "-"), Map.of(), huge.encode())
                        .stdout())
                .contains(" 10737418240 ");
    }

    @Test
    void badPathsAreRefused() {
        for (String path : List.of("", "..", "a/../../b", outside.toString())) {
            assertRefused(
                    Kind.INVALID, "is not a path inside", () -> transfers().push(path));
        }
        assertRefused(Kind.NOT_FOUND, "does not exist", () -> transfers().push("absent"));
        assertRefused(
                Kind.NOT_FOUND,
                "does not exist in the sandbox",
                () -> transfers().pull("absent"));
    }

    @Test
    void aSlowTransferReportsProgress() {
        GuestCommands fast = sending(archive(entry("a", TarEntry.FILE, "")));
        transfers((command, stdout) -> {
                    Awaitility.await().pollDelay(Duration.ofMillis(1050)).until(() -> true);
                    return fast.run(command, stdout);
                })
                .pull(".");
        assertThat(events).containsExactly(new Event.Progress("Pulling: 1 file, 0 bytes so far."));
    }

    private Transfers transfers() {
        return transfers(guestWith("command tar \"$@\""));
    }

    private Transfers transfers(GuestCommands commands) {
        return new Transfers(commands, host, Set.of("D2"), events::add);
    }

    private Transfer pull(String path, TarEntry... entries) {
        return transfers(sending(archive(entries))).pull(path);
    }

    private static TarEntry entry(String name, char type, String link) {
        return new TarEntry(name, type, 0777, 0, 0, link);
    }

    private static byte[] archive(TarEntry... entries) {
        var bytes = new ByteArrayOutputStream();
        Stream.of(entries).forEach(entry -> bytes.writeBytes(entry.encode()));
        bytes.writeBytes(new byte[1024]);
        return bytes.toByteArray();
    }

    /** A guest that answers with these bytes, in pieces that fit no block. */
    private static GuestCommands sending(byte[] bytes) {
        return (command, stdout) -> {
            try {
                for (int from = 0; from < bytes.length; from += 333) {
                    stdout.write(bytes, from, Math.min(333, bytes.length - from));
                }
            } catch (IOException e) {
                throw new MikanException(Kind.UNAVAILABLE, "The reader failed.", e);
            }
            return new GuestCommands.Reply(new Outcome.Exited(0), "");
        };
    }

    private GuestCommands guestWith(String tar) {
        return (command, stdout) -> {
            try {
                byte[] stdin =
                        command.stdin().orElseGet(InputStream::nullInputStream).readAllBytes();
                return run("tar() { " + tar + "; }\n" + command.script().replace("exec tar", "tar"), stdin, stdout);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        };
    }

    private GuestCommands.Reply run(String script, byte[] stdin, OutputStream stdout) throws IOException {
        Process process =
                new ProcessBuilder("sh", "-c", script).directory(guest.toFile()).start();
        try (OutputStream input = process.getOutputStream()) {
            input.write(stdin);
        }
        process.getInputStream().transferTo(stdout);
        String stderr = new String(process.getErrorStream().readAllBytes(), UTF_8);
        return new GuestCommands.Reply(
                new Outcome.Exited(process.onExit().join().exitValue()), stderr);
    }

    private static String sh(Path where, String script) {
        return Program.run(List.of("sh", "-ec", "cd " + Command.quote(where.toString()) + "; " + script), Map.of())
                .orThrow();
    }

    private static void assertRefused(Kind kind, String words, ThrowingCallable action) {
        assertThatThrownBy(action)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContaining(words);
    }
}
