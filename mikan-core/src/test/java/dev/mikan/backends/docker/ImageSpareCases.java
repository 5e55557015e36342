package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.backends.SpareCases;
import dev.mikan.testing.DockerRig;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spares on either engine. */
abstract class ImageSpareCases extends SpareCases {
    Installation here;

    abstract DockerRig rig();

    @BeforeEach
    void install(@TempDir Path directory) {
        here = new Installation(rig(), directory);
    }

    @Override
    protected void cleanUp() {
        if (here != null) {
            here.close();
        }
    }

    @Override
    protected Sandboxes.Builder builder() {
        return here.builder();
    }

    @Override
    protected Path state() {
        return here.state;
    }

    @Override
    protected Path workspace() {
        return here.workspace;
    }

    @Override
    protected void assertNoMachine() {
        assertThat(here.containers()).isEmpty();
        assertThat(here.networks()).isEmpty();
    }

    @Test
    void aRestartFromOutsideMountsTheConversationsOwnDirectories() {
        Sandboxes server = serveWithSpare(", 'templates': {'small': {'memory': '64m'}}");
        Sandbox sandbox = server.conversation(id);
        sandbox.setTemplate("small");
        output(sandbox, "echo one > file; echo two > ~/file; echo three > /workspace/top");
        assertThat(gotSpare(sandbox)).isTrue();
        assertThat(sandbox.status().limits().memoryBytes()).hasValue(64 << 20);
        settings("'templates': {'small': {'memory': '64m'}}");

        String name = "mikan-sandbox-" + id;
        here.rig.cli("restart", "-t", "0", name);
        String look = "cd /workspace/" + id + "; cat file ~/file ../top; ls -A .. | wc -l";
        assertThat(here.rig.cli("exec", name, "sh", "-c", look)).isEqualTo("one\ntwo\nthree\n5");
        assertThat(output(open(false).conversation(id), look)).isEqualTo("one\ntwo\nthree\n5");

        // The next mikan clears the network and the links of one that was removed by hand.
        server.close();
        here.rig.cli("rm", "-f", name);
        open(false).prune();
        assertNothingIsLeft();
        assertThat(workspace().resolve(id + "/file")).hasContent("one");
    }
}
