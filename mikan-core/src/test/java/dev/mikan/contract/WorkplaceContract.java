package dev.mikan.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/** What everyday programs expect of the machine that they run on. */
public abstract class WorkplaceContract extends JobContract {
    /** Signals 32 and 33 are the C library's own. No program can use them, and Java starts each with both ignored. */
    private static final long RESERVED_SIGNALS = 3L << 31;

    @Case
    void noSignalIsIgnoredOrBlocked() {
        List<Long> masks = output(sandbox(), "grep -E '^Sig(Blk|Ign):' /proc/self/status; yes | head -n 1 >/dev/null")
                .lines()
                .map(line -> Long.parseUnsignedLong(line.substring(7).strip(), 16) & ~RESERVED_SIGNALS)
                .toList();
        assertThat(masks).containsExactly(0L, 0L);
    }

    @Case
    void theUserHasANameAndAHomeAndTheSystemsProgramsAreOnThePath() {
        Sandbox sandbox = sandbox();
        assertThat(output(sandbox, "[ -d \"$HOME\" ] && env | grep '^PATH='")).containsPattern("[=:](/usr)?/bin[:\n]");
        if (can(Capability.LIFECYCLE)) {
            String name = output(sandbox, "whoami");
            assertThat(name).matches("[a-z]\\w*\n");
            assertThat(output(sandbox, "id -un; sh -c 'echo $USER; echo $LOGNAME'"))
                    .isEqualTo(name.repeat(3));
        }
    }

    @Case
    void charactersAreCountedAndTheTimeZoneIsMikans() throws Exception {
        var environment = new HashMap<>(neededEnvironment());
        environment.putIfAbsent("PATH", System.getenv("PATH"));
        environment.put("TZ", "JST-9");
        Sandboxes.Builder builder = Sandboxes.builder().workspace(workspace).stateDirectory(state);
        configure(builder);
        try (Sandboxes inJapan = builder.environment(environment).open()) {
            assertThat(output(inJapan.conversation(sandbox().id().value()), "printf 日本 | wc -m; date +%z"))
                    .isEqualToIgnoringWhitespace("2 +0900");
        }
    }

    @Case
    void anArchiveOfAnotherUsersFilesUnpacksAndTheyCanBeChanged() throws IOException {
        var archive = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(archive)) {
            for (String name : List.of("theirs/", "theirs/file")) {
                var entry = new TarArchiveEntry(name);
                entry.setIds(4321, 4321);
                tar.putArchiveEntry(entry);
                tar.closeArchiveEntry();
            }
        }
        String script = "mkdir $D && cd $D && tar -xf - && cd theirs && echo more >>file && touch new && cat file";

        assertThat(output(sandbox(), Command.of(script).withEnv("D", unique()).withStdin(archive.toByteArray())))
                .isEqualTo("more\n");
    }

    @Case
    void aManagedSandboxKnowsItsHostNameHasSharedMemoryAndKeepsItsOwnPrograms() {
        Sandbox sandbox = sandbox();
        if (!can(Capability.LIFECYCLE)) {
            // The machine and its home are the operator's, so nothing is put there.
            assertThat(output(sandbox, "echo \":$PATH:\"")).contains("/.local/bin:");
            return;
        }
        assertThat(output(sandbox, "cat /etc/hosts").split("\\s+", -1))
                .contains("localhost", output(sandbox, "uname -n").strip());
        assertThat(output(sandbox, "cd /dev/shm && head -c 100000000 /dev/zero >big && wc -c <big && rm big"))
                .isEqualTo("100000000\n");

        output(sandbox, "mkdir -p ~/.local/bin && cd ~/.local/bin && echo 'echo mine' >own && chmod +x own");
        assertThat(output(sandbox, "own")).isEqualTo("mine\n");
        sandbox.remove();
        assertThat(output(sandbox, "own")).isEqualTo("mine\n");
    }
}
