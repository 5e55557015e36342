package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.FileInfo;
import dev.mikan.FileWatch;
import dev.mikan.Job;
import dev.mikan.Jobs;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxFiles;
import dev.mikan.SandboxFiles.Entry;
import dev.mikan.Sandboxes;
import dev.mikan.SecretMask;
import dev.mikan.internal.util.Hex;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PipedInputStream;
import java.io.SequenceInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/** What file operations and jobs do in every mode. */
public abstract class FileContract extends WorkplaceContract {
    @Case
    void aLargeFileMakesTheRoundTrip() throws Exception {
        SandboxFiles files = sandbox().files();
        String path = unique() + "/new/parents/big.bin";
        byte[] content = randomBytes(50 << 20);
        files.write(path, new ByteArrayInputStream(content));
        var digest = MessageDigest.getInstance("SHA-256");
        files.read(path, new DigestOutputStream(OutputStream.nullOutputStream(), digest));
        assertThat(HexFormat.of().formatHex(digest.digest())).isEqualTo(Hex.sha256(content));
        files.delete(path);
    }

    @Case
    void anyNameIsWrittenListedReadAndDeleted() {
        Sandbox sandbox = sandbox();
        SandboxFiles files = sandbox.files();
        String directory = "-" + unique();
        List<String> names = List.of("-rf", ".hidden", "a b", "it's \"x\" $y *", "two\nlines\n", "蜜柑");
        var expected = new ArrayList<Entry>();
        for (String name : names) {
            files.write(directory + "/" + name, name.getBytes(UTF_8));
            assertThat(files.read(directory + "/" + name)).asString(UTF_8).isEqualTo(name);
            expected.add(new Entry(name, SandboxFiles.Type.FILE, name.getBytes(UTF_8).length));
        }
        assertThat(files.list(directory)).isEqualTo(expected);
        names.forEach(name -> files.delete(directory + "/" + name));
        output(sandbox, "cd ./" + directory + " && mkdir d && ln -s nowhere l");
        assertThat(files.list(directory))
                .containsExactly(
                        new Entry("d", SandboxFiles.Type.DIRECTORY, 0), new Entry("l", SandboxFiles.Type.SYMLINK, 0));
    }

    @Case
    void aTreeIsMadeDescribedAndRenamed() {
        Sandbox sandbox = sandbox();
        SandboxFiles files = sandbox.files();
        String top = "-" + unique();
        String odd = "it's\na 蜜柑\n";
        assertThat(List.of(files.createDirectory(top + "/d/deep"), files.createDirectory(top + "/d")))
                .containsExactly(true, false);
        String[] said = output(
                        sandbox,
                        "cd ./" + top + "; printf 123 >f; chmod 640 f; TZ=UTC touch -t 202001020304.05 f; ln -s "
                                + Command.quote("..//\n" + odd) + " l; ln -s d into; pwd; id -un 2>/dev/null || id -u")
                .split("\n", -1);

        files.rename(top + "/f", top + "/d/" + odd);
        FileInfo file = files.stat(top + "/d/" + odd);
        assertThat(file)
                .isEqualTo(new FileInfo(
                        said[0] + "/d/" + odd,
                        SandboxFiles.Type.FILE,
                        3,
                        0640,
                        said[said.length - 2],
                        file.group(),
                        Instant.parse("2020-01-02T03:04:05Z"),
                        Optional.empty()));
        List<FileInfo> all = files.walk(top + "/", 2);
        assertThat(all).map(FileInfo::name).containsExactly("d", "deep", odd, "into", "l");
        assertThat(all).contains(file);
        assertThat(all.getLast()).isEqualTo(files.stat(top + "/l"));
        assertThat(all.getLast().linkTarget()).contains("..//\n" + odd);

        assertRefused(
                MikanException.Kind.CONFLICT,
                "a directory has the new path",
                () -> files.rename(top + "/l", top + "/d"));
        assertRefused(MikanException.Kind.DENIED, "working directory", () -> files.rename(".", top + "/away"));
        assertRefused(MikanException.Kind.NOT_FOUND, "does not exist", () -> files.stat(top + "/f"));
        files.rename(top + "/l", top + "/into");
        assertThat(files.walk(top, 1)).map(FileInfo::name).containsExactly("d", "into");
        assertThat(files.stat(top + "/into").linkTarget()).contains("..//\n" + odd);

        sandbox.run("cd ./" + Command.quote(top) + " && mkdir real && echo inner >real/file && ln -s real way");
        files.rename(top + "/way/file", top + "/way");
        assertThat(files.read(top + "/way")).asString().isEqualTo("inner\n");
    }

    @Case
    void aWatchReportsChangesUntilItsDirectoryGoes() {
        Sandbox sandbox = sandbox();
        String top = unique();
        if (!can(Capability.TERMINALS)) {
            assertRefused(
                    MikanException.Kind.UNSUPPORTED,
                    "Watching",
                    () -> sandbox.files().watch(".", true));
            return;
        }
        output(sandbox, "mkdir -p " + top + "/old");
        try (FileWatch watch = sandbox.files().watch(top, true)) {
            sandbox.files().write(top + "/old/a", new byte[1]);
            assertThat(changes(watch, 2)).containsExactly("CREATED old/a", "WRITTEN old/a");
            output(sandbox, "mv " + top + "/old " + top + "/new");
            assertThat(changes(watch, 2)).containsExactly("MOVED_AWAY old", "CREATED new");
            output(sandbox, "mkdir -p " + top + "/new/x/y/z");
            assertThat(changes(watch, 3)).containsExactly("CREATED new/x", "CREATED new/x/y", "CREATED new/x/y/z");
            output(sandbox, "rm -r " + top);
            assertThat(changes(watch, 5)).contains("REMOVED new/a", "REMOVED new/x/y/z", "REMOVED new");
            assertRefused(MikanException.Kind.NOT_FOUND, "directory is gone", () -> watch.poll(TIMEOUT));
        }
    }

    private static Set<String> changes(FileWatch watch, int count) {
        var seen = new LinkedHashSet<String>();
        while (seen.size() < count) {
            List<FileWatch.Change> more = watch.poll(TIMEOUT);
            assertThat(more).as("what follows " + seen).isNotEmpty();
            more.forEach(change -> seen.add(change.kind() + " " + change.path()));
        }
        return seen;
    }

    @Case
    void anEditChangesNoOtherByteAndKeepsTheMode() {
        Sandbox sandbox = sandbox();
        SandboxFiles files = sandbox.files();
        String path = unique();
        for (var form : List.of(
                Map.entry("蜜柑".repeat(17_500), UTF_8),
                Map.entry("café ÿ\n", ISO_8859_1),
                Map.entry("a\r\nb\r\n", UTF_8))) {
            files.write(path, (form.getKey() + "old" + form.getKey()).getBytes(form.getValue()));
            files.edit(path, "old", "new $1");
            assertThat(files.read(path))
                    .isEqualTo((form.getKey() + "new $1" + form.getKey()).getBytes(form.getValue()));
        }
        output(
                sandbox,
                "printf '#!/bin/sh\\necho old\\n' > " + path + "; chmod 751 " + path + "; ln -s " + path + " " + path
                        + ".link");
        files.edit(path + ".link", "old", "new");
        assertThat(output(sandbox, "./" + path + "; stat -c %a " + path + "; readlink " + path + ".link"))
                .isEqualTo("new\n751\n" + path + "\n");
    }

    @Case
    void anEditThatDoesNotMatchOnceIsRefusedWithTheCount() {
        SandboxFiles files = sandbox().files();
        String path = unique();
        files.write(path, "one two two".getBytes(UTF_8));
        assertRefused(Kind.CONFLICT, "0 times", () -> files.edit(path, "three", "x"));
        assertRefused(Kind.CONFLICT, "2 times", () -> files.edit(path, "two", "x"));
        assertThat(files.read(path)).asString(UTF_8).isEqualTo("one two two");
    }

    @Case
    void anEditKeepsTheLineEndsAndNeverMixesEncodings() {
        SandboxFiles files = sandbox().files();
        String path = unique();
        files.write(path, "a\r\nb\r\n".getBytes(UTF_8));
        files.edit(path, "a", "a\nnew");
        assertThat(files.read(path)).asString(UTF_8).isEqualTo("a\r\nnew\r\nb\r\n");

        files.write(path, "café;2".getBytes(ISO_8859_1));
        assertRefused(Kind.CONFLICT, "not UTF-8", () -> files.edit(path, "2", "2€"));
        assertRefused(Kind.CONFLICT, "not UTF-8", () -> files.replaceAll(path, "2", "2€"));
        assertThat(files.read(path)).asString(ISO_8859_1).isEqualTo("café;2");
    }

    @Case
    void everyMatchIsReplacedInOneStepAndTheModeIsKept() {
        Sandbox sandbox = sandbox();
        SandboxFiles files = sandbox.files();
        String path = unique();
        files.write(path, "old 蜜柑\r\n".repeat(20_000).getBytes(UTF_8));
        output(sandbox, "chmod 751 " + path);

        assertThat(files.replaceAll(path, "old", "a\nb")).isEqualTo(20_000);

        assertThat(files.read(path)).isEqualTo("a\r\nb 蜜柑\r\n".repeat(20_000).getBytes(UTF_8));
        assertThat(output(sandbox, "stat -c %a " + path)).isEqualTo("751\n");
        assertRefused(Kind.CONFLICT, "0 times", () -> files.replaceAll(path, "old", "x"));
        assertRefused(Kind.TOO_LARGE, "32 MiB", () -> files.replaceAll(path, "a", "x".repeat(2000)));
        assertRefused(Kind.NOT_FOUND, "does not exist", () -> files.replaceAll(path + ".none", "old", "x"));
        assertThat(files.replaceAll(path, "a\nb 蜜柑\n", "")).isEqualTo(20_000);
        assertThat(files.read(path)).isEmpty();
    }

    @Case
    void anEditThroughAMaskMatchesNoPartOfAValue() {
        Sandbox sandbox = sandboxes.conversation(unique());
        sandbox.vault().putEnv("TOKEN", "hunter2-secret");
        SecretMask mask = sandbox.vault().mask();
        SandboxFiles files = sandbox.files();
        String path = unique();
        files.write(path, "a=2\r\nb=hunter2-secret\r\nc=2\r\n".getBytes(UTF_8));

        assertThat(files.editMasked(path, "b=h", "x", false, mask)).isZero();
        assertThat(files.editMasked(path, "t\nc", "x", true, mask)).isZero();
        assertThat(files.editMasked(path, "2", "3", true, mask)).isEqualTo(2);
        assertThat(files.editMasked(path, "b=", "B=", false, mask)).isEqualTo(1);
        assertThat(files.editMasked(path, "\nc", "\nC", false, mask)).isEqualTo(1);

        assertThat(files.read(path)).asString(UTF_8).isEqualTo("a=3\r\nB=hunter2-secret\r\nC=3\r\n");
    }

    @Case
    void aTreeIsDeletedWithItsReadOnlyDirectoriesButNoLinkIsFollowed() {
        Sandbox sandbox = sandbox();
        SandboxFiles files = sandbox.files();
        String top = unique();
        output(
                sandbox,
                "mkdir " + top + " && cd " + top
                        + " && mkdir -p kept tree/locked/deep && touch kept/f file tree/.hidden"
                        + " tree/locked/deep/f && ln -s ../kept tree/link && ln -s kept link && chmod 555 tree/locked/deep tree/locked");
        assertThat(files.list(top, 2)).hasSize(2).isSubsetOf(files.list(top));

        assertRefused(Kind.INVALID, "ends in a dot", () -> files.deleteRecursively(top + "/link/."));
        files.deleteRecursively(top + "/tree");
        files.deleteRecursively(top + "/link/");
        files.deleteRecursively(top + "/file");

        assertThat(files.list(top)).extracting(Entry::name).containsExactly("kept");
        assertThat(files.list(top + "/kept")).extracting(Entry::name).containsExactly("f");
        assertRefused(Kind.NOT_FOUND, "does not exist", () -> files.deleteRecursively(top + "/tree"));
    }

    @Case
    void anUploadThatIsCutOffLeavesTheOldFileWholeAndNothingElse() {
        SandboxFiles files = sandbox().files();
        String directory = unique();
        files.write(directory + "/f", "old".getBytes(UTF_8));
        var broken = new PipedInputStream();
        var half = new SequenceInputStream(new ByteArrayInputStream(randomBytes(3 << 20)), broken);
        assertThatThrownBy(() -> files.write(directory + "/f", half)).isInstanceOf(MikanException.class);
        assertThat(files.read(directory + "/f")).asString(UTF_8).isEqualTo("old");
        assertThat(files.list(directory)).extracting(Entry::name).containsExactly("f");
    }

    @Case
    void aSymlinkIsFollowedAsTheGuestSeesIt() throws IOException {
        Sandbox sandbox = sandbox();
        Path secret = Files.writeString(state.resolveSibling(unique()), "the host's");
        String link = unique();
        output(sandbox, "ln -s " + secret + " " + link);
        Result guestView = sandbox.run("cat " + link);
        if (can(Capability.WORKSPACE_MOUNT) || !guestView.succeeded()) {
            assertRefused(Kind.NOT_FOUND, link, () -> sandbox.files().read(link));
        } else {
            assertThat(sandbox.files().read(link)).isEqualTo(guestView.stdoutBytes());
        }
    }

    @Case
    void theSharedMemoryFileIsWrittenAndEdited() {
        SandboxFiles files = sandbox().files();
        String path = can(Capability.WORKSPACE_MOUNT) ? "/workspace/MEMORY.md" : "MEMORY.md";
        files.write(path, "likes tea\n".getBytes(UTF_8));
        files.edit(path, "tea", "mikan");
        assertThat(files.read(path)).asString(UTF_8).isEqualTo("likes mikan\n");
        if (can(Capability.WORKSPACE_MOUNT)) {
            assertThat(workspace.resolve("MEMORY.md")).hasContent("likes mikan\n");
        }
    }

    @Case
    void editsOfOneFileAtOnceAreAllKept() throws Exception {
        Sandbox first = sandbox();
        boolean shared = can(Capability.WORKSPACE_MOUNT) || !can(Capability.ISOLATION);
        Sandbox second = shared ? sandbox() : first;
        String path = (can(Capability.WORKSPACE_MOUNT) ? "/workspace/skills/" : "") + unique();
        String link = unique();
        first.files().write(path, "a0 a1 a2 a3 a4 a5 b0 b1 b2 b3 b4 b5".getBytes(UTF_8));
        output(second, "ln -s " + path + " " + link);
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            var others = threads.submit(() ->
                    IntStream.range(0, 6).forEach(n -> second.files().edit(link, "b" + n, "B" + n)));
            IntStream.range(0, 6).forEach(n -> first.files().edit(path, "a" + n, "A" + n));
            others.get();
        }
        assertThat(first.files().read(path)).asString(UTF_8).isEqualTo("A0 A1 A2 A3 A4 A5 B0 B1 B2 B3 B4 B5");
    }

    @Case
    void whatAKilledMikanLeftOfAnUploadIsClearedButNotWhileItLives() throws Exception {
        Sandbox sandbox = sandboxes.conversation(unique());
        String directory = unique();
        sandbox.files().write(directory + "/f", "old".getBytes(UTF_8));
        Process other = startAnotherMikan(Uploader.class, sandbox.id().value(), directory + "/f");
        try {
            if (can(Capability.STREAMING)) {
                eventually(() -> sandbox.files().list(directory).size() == 2);
            } else {
                // The input travels whole, so nothing is in the sandbox yet. This stands for a file that awaits its
                // commit.
                Path records = state.resolve("uploads").resolve(sandbox.key());
                eventually(() -> records.toFile().list().length == 1);
                output(sandbox, "touch " + directory + "/" + records.toFile().list()[0]);
            }
            assertThat(sandbox.files().list(directory)).hasSize(2);
            // Where the sandbox outlives mikan, its script removes the file, unless that is killed too.
            String name = sandbox.files().list(directory).getFirst().name();
            other.destroyForcibly().waitFor();
            output(sandbox, "sleep 1; touch " + directory + "/" + name);
        } finally {
            other.destroyForcibly();
        }
        assertThat(sandbox.files().list(directory)).extracting(Entry::name).containsExactly("f");
        assertThat(sandbox.files().read(directory + "/f")).asString(UTF_8).isEqualTo("old");
    }

    /** Uploads its stdin, which never ends. */
    static final class Uploader {
        private Uploader() {}

        public static void main(String[] arguments) {
            try (Sandboxes sandboxes = openInAnotherMikan(arguments)) {
                sandboxes.conversation(arguments[3]).files().write(arguments[4], System.in);
            }
        }
    }

    @Case
    void aFileOperationOnTheWrongKindOfThingSaysSo() {
        Sandbox sandbox = sandbox();
        SandboxFiles files = sandbox.files();
        String top = unique();
        output(sandbox, "mkdir " + top + " && cd " + top + " && touch f && mkfifo pipe");
        assertRefused(Kind.NOT_FOUND, "does not exist", () -> files.read(top + "/none"));
        assertRefused(Kind.NOT_FOUND, "does not exist", () -> files.list(top + "/none"));
        assertRefused(Kind.NOT_FOUND, "does not exist", () -> files.delete(top + "/none"));
        assertRefused(Kind.CONFLICT, "is a directory", () -> files.read(top));
        assertRefused(Kind.CONFLICT, "is a directory", () -> files.write(top, new byte[1]));
        assertRefused(Kind.CONFLICT, "not a regular file", () -> files.read(top + "/pipe"));
        assertRefused(Kind.CONFLICT, "directory is needed", () -> files.list(top + "/f"));
        assertRefused(Kind.CONFLICT, "directory is needed", () -> files.write(top + "/f/g", new byte[1]));
        assertRefused(Kind.CONFLICT, "not empty", () -> files.delete(top));
    }

    @Case
    void aJobKeepsItsOutputAndStatus() {
        Jobs jobs = sandbox().jobs();
        Job job = jobs.start(Command.of("echo \"$WORD\"; pwd >&2; cat; exit 7")
                .withEnv("WORD", "it's")
                .withCwd("/"));
        eventually(() -> jobs.get(job.id()).state() != Job.State.RUNNING);
        assertThat(jobs.get(job.id()).exitCode()).hasValue(7);
        assertThat(jobs.list())
                .filteredOn(found -> found.id().equals(job.id()))
                .extracting(Job::outputBytes)
                .containsExactly(7L);
        var output = new ByteArrayOutputStream();
        assertThat(jobs.output(job.id(), 2, output)).isEqualTo(7);
        assertThat(jobs.output(job.id(), 7, output)).isEqualTo(7);
        assertThat(output.toString(UTF_8)).isEqualTo("'s\n/\n");
        assertRefused(Kind.NOT_FOUND, "no job", () -> jobs.get("never"));
        assertRefused(Kind.INVALID, "not a job id", () -> jobs.get("../x"));
    }

    @Case
    void aJobThatWritesToAStreamByItsPathLosesNothingAndEndsThoughItsChildLives() {
        Jobs jobs = sandbox().jobs();
        String script = "sleep 300 & echo a; echo b >/dev/stderr; echo c >/dev/stdout; exit 3";
        String id = jobs.start(Command.of(script)).id();
        eventually(() -> jobs.get(id).state() != Job.State.RUNNING);
        assertThat(jobs.get(id).exitCode()).hasValue(3);
        var output = new ByteArrayOutputStream();
        jobs.output(id, 0, output);
        assertThat(output.toString(UTF_8)).isEqualTo("a\nb\nc\n");
    }

    /** The check of {@link Capability#LASTING_JOBS}. */
    void aJobIsFoundByTheNextMikanAndKilledWithItsChildren() throws Exception {
        String id = unique();
        try (Sandboxes first = open()) {
            Sandbox sandbox = first.conversation(id);
            sandbox.jobs().start("serve", Command.of("echo up; sleep 300 & echo $! $$ > " + id + ".pids; wait"));
            awaitFile(sandbox, id + ".pids");
            assertRefused(Kind.CONFLICT, "still running", () -> sandbox.jobs().start("serve", Command.of("true")));
        }
        Sandbox sandbox = sandboxes.conversation(id);
        var output = new ByteArrayOutputStream();
        assertThat(sandbox.jobs().output("serve", 0, output)).isEqualTo(3);
        if (can(Capability.LASTING_JOBS)) {
            assertThat(sandbox.jobs().list()).extracting(Job::state).containsExactly(Job.State.RUNNING);
            assertThat(sandbox.jobs().kill("serve").state()).isEqualTo(Job.State.KILLED);
            assertThat(living(sandbox, id + ".pids")).isEmpty();
        } else {
            assertThat(sandbox.jobs().get("serve").state()).isEqualTo(Job.State.LOST);
        }
        assertThat(sandbox().jobs().list()).extracting(Job::id).doesNotContain("serve");
    }
}
