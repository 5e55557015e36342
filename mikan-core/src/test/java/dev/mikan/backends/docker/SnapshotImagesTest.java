package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.output;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.DiskUse;
import dev.mikan.Execution;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.StateDirectory;
import java.io.IOException;
import java.util.List;

/** The part of a snapshot that is the container's own file system. */
class SnapshotImagesTest extends OnEngine {
    private List<String> images() {
        String repository = "localhost/mikan-snapshot-" + here.instance() + "-" + here.id;
        return rig().cli("images", "-aq", "-f", "label=" + Labels.SNAPSHOT_OF + "=" + repository)
                .lines()
                .distinct()
                .toList();
    }

    @Alongside
    void aRestoredSystemOutlastsAStopAndEndsWithRm() {
        Sandboxes sandboxes = here.open();
        Sandbox sandbox = sandboxes.conversation(here.id);
        output(sandbox, "head -c 1000000 /dev/zero > /installed");
        assertThat(sandbox.snapshots().create("one").consistent()).isTrue();
        sandbox.snapshots().restore("one");
        Execution command = Checks.occupy(sandbox);
        output(sandbox, "echo more > /more");
        assertThat(sandbox.snapshots().create("busy").consistent()).isFalse();
        Checks.release(command);
        sandbox.stop();
        assertThat(output(sandbox, "ls /installed /more")).isEqualTo("/installed\n/more");
        sandboxes.prune();
        DiskUse disk = sandbox.diskUse().orElseThrow();
        assertThat(disk.snapshotBytes())
                .as("one and before-restore, and no layer twice")
                .isBetween(2_000_000L, 2_500_000L);

        sandbox.remove();
        assertThat(sandbox.run("test -e /installed").succeeded()).isFalse();
        for (String name : List.of("one", "before-restore", "busy")) {
            assertThat(images()).isNotEmpty();
            sandbox.snapshots().delete(name);
        }
        assertThat(images()).isEmpty();
    }

    @Alongside
    void aSystemFromAnOlderImageIsLeftOutAndThatImageIsNotDeleted() {
        here.useImage("echo first > /version; mkdir -p /root; echo seed > /root/seed");
        String older = rig().cli("inspect", "--format", "{{.Id}}", here.image);
        Sandbox sandbox = here.sandbox();
        sandbox.snapshots().create("unused");
        output(sandbox, "echo mine | tee file /installed; rm ~/seed");
        sandbox.snapshots().create("one");
        here.useImage("echo second > /version");

        assertThat(sandbox.snapshots().restore("one"))
                .singleElement()
                .asString()
                .contains("another image", "Install again");
        assertThat(output(sandbox, "cat file /version; test ! -e /installed")).isEqualTo("mine\nsecond");
        assertThat(sandbox.snapshots().restore("unused")).isEmpty();
        assertThat(output(sandbox, "cat ~/seed")).isEqualTo("seed");
        sandbox.purge();
        assertThat(images()).isEmpty();
        assertThat(rig().cli("inspect", "--format", "{{.Id}}", older)).isEqualTo(older);
    }

    @Alongside
    void anOrdinaryUserSavesAndRestoresFilesThatOnlyAnotherCanRead() throws IOException {
        assumeTrue(StateDirectory.userId() == 0, "only root can act as other users");
        here.settings("'image': {'user': '0', 'install': true}");
        OtherMikan.giveToOrdinaryUser(here);
        OtherMikan.runAsOrdinaryUser(here, "mkdir -m 700 theirs; echo kept > theirs/file; chown -R 77:88 theirs");
        assertThat(OtherMikan.runAsOrdinaryUser(here, "/pi-sandbox snapshot one"))
                .startsWith("Saved");
        OtherMikan.runAsOrdinaryUser(here, "echo lost > theirs/file");
        assertThat(OtherMikan.runAsOrdinaryUser(here, "/pi-sandbox restore one"))
                .startsWith("Restored");
        assertThat(OtherMikan.runAsOrdinaryUser(here, "stat -c '%u:%g %a' theirs; cat theirs/file"))
                .isEqualTo("77:88 700\nkept");
    }

    @Alongside
    void removeAfterTakesTheContainerAndKeepsTheFiles() {
        here.settings("'templates': {'brief': {'removeAfter': '90m'}}");
        Sandboxes sandboxes = here.open();
        Sandbox brief = sandboxes.conversation(here.id);
        Sandbox plain = sandboxes.conversation(here.id + "b");
        brief.setTemplate("brief");
        brief.vault().putEnv("TOKEN", "secret");
        output(brief, "echo kept | tee file ~/file /installed");
        plain.warm();
        here.idle();
        sandboxes.prune();
        assertThat(brief.status().state()).isEqualTo(SandboxStatus.State.STOPPED);
        here.idle();
        sandboxes.prune();
        assertThat(brief.status().state()).isEqualTo(SandboxStatus.State.ABSENT);
        assertThat(plain.status().state()).isEqualTo(SandboxStatus.State.STOPPED);
        assertThat(output(brief, "cat file ~/file; echo $TOKEN; test ! -e /installed"))
                .isEqualTo("kept\nkept\nsecret");
    }

    @Alongside
    void twoConversationsKeepTheirImagesLimitsAndNetworksAcrossAStopAndARestart() {
        here.settings("'memory': '64m', 'cpus': 0.5, 'templates': {'data': {'image': {'name': '" + rig().debian()
                + "'}, 'memory': '128m', 'cpus': 1, 'network': 'none'}}");
        Sandboxes sandboxes = here.open();
        sandboxes.conversation(here.id).setTemplate("data");
        String look =
                "test -e /etc/debian_version && echo debian; test -e /sys/class/net/eth0 && echo network; cat /mark; :";
        for (int run = 0; run < 2; run++) {
            Sandbox data = sandboxes.conversation(here.id);
            Sandbox plain = sandboxes.conversation(here.id + "b");
            output(data, "printf x >> /mark");
            assertThat(output(data, look)).isEqualTo("debian\n" + "x".repeat(run + 1));
            assertThat(output(plain, look)).isEqualTo("network");
            Checks.assertLimits(data, 1, 128);
            Checks.assertLimits(plain, 0.5, 64);
            data.stop();
            plain.stop();
            sandboxes.close();
            sandboxes = here.open();
        }
    }
}
