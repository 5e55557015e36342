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
import dev.mikan.internal.util.tar.TarReader;
import dev.mikan.testing.Program;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipEncodingHelper;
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
    private static final char FILE = '0';
    private static final char HARD_LINK = '1';
    private static final char SYMLINK = '2';
    private static final char DIRECTORY = '5';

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
        byte[] half = Arrays.copyOf(header("file", FILE, 9000, ""), 4000);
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
        assertRefused(Kind.DENIED, "outside what was asked for", () -> pull("a", entry(path, FILE, "")));
        assertRefused(Kind.DENIED, "outside what was asked for", () -> pull("a", entry("a/h", HARD_LINK, path)));
        assertThat(sh(host, "find . ! -type d")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"ABSOLUTE", "../../outside", "../d/../../outside", "", "../D2/log"})
    void aSymbolicLinkThatLeadsOutsideIsSkipped(String target) {
        Transfer pulled = pull(
                ".",
                entry("d/link", SYMLINK, target.replace("ABSOLUTE", outside.toString())),
                entry("d/link/secret", FILE, ""));
        assertThat(pulled.skipped()).singleElement().asString().contains("leads outside");
        assertThat(sh(host, "find . -type l")).isEmpty();
    }

    @Test
    void aLinkThatIsAlreadyOnTheHostIsNeverFollowed() {
        sh(host, "ln -s ../outside out; ln -s ../outside/secret file");
        assertRefused(Kind.CONFLICT, "Move it away", () -> pull(".", entry("out/secret", FILE, "")));
        assertRefused(Kind.CONFLICT, "Move it away", () -> pull(".", entry("out/", DIRECTORY, "")));
        assertRefused(Kind.DENIED, "symbolic link", () -> transfers().push("out/secret"));
        assertThat(pull(".", entry("a", HARD_LINK, "out/secret"), entry("b", HARD_LINK, "file"))
                        .skipped())
                .hasSize(2);
        pull(".", entry("file", FILE, ""));
        assertThat(sh(host, "find . -type f -size 0")).isEqualTo("./file");
    }

    @Test
    void aDirectoryIsNeverReplacedAndADeviceIsNeverMade() {
        sh(host, "mkdir d; echo kept > d/f");
        assertRefused(Kind.CONFLICT, "is a file in the sandbox", () -> pull(".", entry("d", SYMLINK, "e")));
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
        assertRefused(Kind.UNAVAILABLE, "64 KiB", () -> pull(".", header("n", 'L', 1L << 40, "")));
    }

    @Test
    void aSizeBeyondOctalDigitsIsWrittenAsTarReadsIt() throws IOException {
        sh(host, "truncate -s 10G huge");
        var header = new ByteArrayOutputStream();
        GuestCommands full = (command, stdout) -> {
            try {
                header.writeBytes(command.stdin().orElseThrow().readNBytes(512));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return new GuestCommands.Reply(new Outcome.Exited(1), "disk full");
        };
        assertRefused(Kind.UNAVAILABLE, "disk full", () -> transfers(full).push("huge"));
        assertThat(TarReader.first(new ByteArrayInputStream(header.toByteArray()))
                        .getSize())
                .isEqualTo(10L << 30);
        assertThat(Program.run(List.of("tar", "-tvf", "-"), Map.of(), header.toByteArray())
                        .stdout())
                .contains(" 10737418240 ");
    }

    @Test
    void aFileThatShrinksDuringAPushFailsTheCommandsInputInsteadOfEndingIt() {
        sh(host, "truncate -s 8M file");
        GuestCommands reading = (command, stdout) -> {
            InputStream archive = command.stdin().orElseThrow();
            assertThatThrownBy(() -> {
                        archive.readNBytes(512);
                        sh(host, ": > file");
                        archive.readAllBytes();
                    })
                    .isInstanceOf(IOException.class);
            throw new MikanException(Kind.INVALID, "The input broke off.");
        };
        assertRefused(Kind.STORAGE, "it shrank", () -> transfers(reading).push("file"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"gnu", "pax"})
    void aLongNameIsJudgedLikeAShortOne(String format) {
        String name = "n".repeat(150);
        sh(guest, ": > " + name + "; : > \"" + name + "$(printf '\\351')\"");
        String tar = "command tar \"$@\" --format=" + format;
        assertThat(transfers(guestWith(tar)).pull(".").skipped())
                .singleElement()
                .asString()
                .endsWith("is not UTF-8");
        assertRefused(
                Kind.DENIED,
                "outside what was asked for",
                () -> transfers(guestWith(tar + " -P --transform 's,^./n,/n,'")).pull("."));
        assertThat(sh(host, "ls")).isEqualTo(name);
        sh(guest, "rm ./*");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gnu", "pax --sparse-version=0.0", "pax --sparse-version=0.1", "pax --sparse-version=1.0"})
    void aSparseFileIsRefused(String format) {
        sh(guest, "truncate -s 1M holes");
        GuestCommands sparse = guestWith("command tar \"$@\" --sparse --format=" + format);
        assertRefused(Kind.UNAVAILABLE, "sparse file", () -> transfers(sparse).pull("."));
        assertThat(host).isEmptyDirectory();
    }

    @Test
    void aSparseMapIsNeverRead() {
        // The archive ends where the map would begin, so an attempt to read it would give another error.
        byte[] headers = join(extension('x', "25 GNU.sparse.realsize=9\n"), header("f", FILE, 1L << 40, ""));
        assertRefused(
                Kind.UNAVAILABLE,
                "sparse file",
                () -> transfers(sending(headers)).pull("."));
    }

    @ParameterizedTest
    @ValueSource(chars = {'L', 'K', 'x', 'X', 'g'})
    void oneEntrysHeadersAreLimitedHoweverTheyAreSplit(char type) {
        assertRefused(Kind.UNAVAILABLE, "64 KiB", () -> pull(".", header("n", type, 1L << 40, "")));
        byte[][] chain = Collections.nCopies(10_000, header("n", type, 0, "")).toArray(byte[][]::new);
        assertRefused(Kind.UNAVAILABLE, "64 KiB", () -> pull(".", chain));
    }

    @Test
    void aGlobalHeaderIsIgnored() {
        pull(".", extension('g', "14 path=other\n"), entry("a", FILE, ""), entry("b", FILE, ""));
        assertThat(sh(host, "ls")).isEqualTo("a\nb");
    }

    @Test
    void aDamagedHeaderStopsThePull() {
        byte[] damaged = entry("a", FILE, "");
        damaged[0]++;
        assertRefused(Kind.UNAVAILABLE, "checksum", () -> pull(".", damaged));
        assertRefused(Kind.UNAVAILABLE, "has no entry", () -> pull(".", extension('L', "name")));
        assertRefused(
                Kind.UNAVAILABLE, "malformed name", () -> pull(".", extension('K', "a\0b"), entry("l", SYMLINK, "a")));
        assertRefused(
                Kind.UNAVAILABLE,
                "ends too early",
                () -> transfers(sending(entry("./", DIRECTORY, ""))).pull("."));
        assertThat(host).isEmptyDirectory();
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
        GuestCommands fast = sending(archive(entry("a", FILE, "")));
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

    private Transfer pull(String path, byte[]... entries) {
        return transfers(sending(archive(entries))).pull(path);
    }

    private static byte[] entry(String name, char type, String link) {
        return header(name, type, 0, link);
    }

    private static byte[] header(String name, char type, long size, String link) {
        var entry = new TarArchiveEntry(name, (byte) type, true);
        entry.setMode(0777);
        entry.setSize(size);
        entry.setLinkName(link);
        byte[] block = new byte[512];
        try {
            entry.writeEntryHeader(block, ZipEncodingHelper.getZipEncoding(UTF_8), true);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return block;
    }

    private static byte[] extension(char type, String text) {
        return join(header("extension", type, text.length(), ""), Arrays.copyOf(text.getBytes(UTF_8), 512));
    }

    private static byte[] archive(byte[]... entries) {
        return join(join(entries), new byte[1024]);
    }

    private static byte[] join(byte[]... parts) {
        var bytes = new ByteArrayOutputStream();
        Stream.of(parts).forEach(bytes::writeBytes);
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
