package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.CGROUP;
import static dev.mikan.backends.docker.Checks.UNLIMITED;
import static dev.mikan.backends.docker.Checks.assertLimits;
import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.chat;
import static dev.mikan.backends.docker.Checks.eventually;
import static dev.mikan.backends.docker.Checks.output;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Finding;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.Usage;
import dev.mikan.internal.guest.shell.ShellPool;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** What Docker and Podman do in different ways, and mikan must make come out the same. */
abstract class EngineCases extends OnEngine {
    /** The networks that mikan makes on this engine for a conversation whose bridge would have this name. */
    abstract List<String> bridges(String name);

    @Alongside
    void aSandboxIsHardenedAsSeenFromInside() {
        here.settings("'memory': '64m'");
        Sandbox sandbox = here.sandbox();
        assertThat(output(sandbox, "grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status")
                        .lines())
                .contains(
                        "CapPrm:\t0000000000000000",
                        "CapEff:\t0000000000000000",
                        "CapBnd:\t0000000000000000",
                        "NoNewPrivs:\t1",
                        "Seccomp:\t2");
        assertThat(output(sandbox, "cd /sys/fs/cgroup; cat pids.max 2>/dev/null || cat pids/pids.max"))
                .isEqualTo("1024");
        assertThat(output(sandbox, "cat /proc/1/comm")).endsWith("init");
        assertThat(
                        output(
                                sandbox,
                                "cd /sys/fs/cgroup; cat memory.swap.max 2>/dev/null"
                                        + " || echo $(($(cat memory/memory.memsw.limit_in_bytes) - $(cat memory/memory.limit_in_bytes)))"))
                .isEqualTo("0");
        assertThat(output(sandbox, "ls -A /workspace").lines())
                .containsExactlyInAnyOrder("MEMORY.md", "events", "skills", here.id);
        assertThat(sandbox.run("touch /run/mikan/credentials/x").stderr()).contains("Read-only file system");
        assertThat(here.containers()).containsExactly("mikan-sandbox-" + here.id);
        assertThat(here.networks())
                .map(BridgeNetworks.NetworkInfo::name)
                .isEqualTo(bridges("mikan-sandbox-net-" + here.id));
    }

    @Alongside
    void aShellsProcessIsSeenToWaitOnlyWhileItCanTakeACommand() {
        Sandbox sandbox = here.sandbox();
        output(sandbox, "true");
        String id = here.container().id();
        SupervisorProcess process = ProcessHandle.allProcesses()
                .flatMap(candidate -> SupervisorProcess.at(candidate.pid(), id).stream())
                .findFirst()
                .orElseThrow();
        eventually(process::isWaiting);
        assertThat(SupervisorProcess.at(process.pid(), "0".repeat(64))).isEmpty();
        assertThat(new SupervisorProcess(process.pid(), "1", process.cgroupEvents()).isWaiting())
                .isFalse();

        here.rig.cli("pause", id);
        assertThat(process.isWaiting()).isFalse();
        here.rig.cli("unpause", id);
        eventually(process::isWaiting);

        here.rig.cli("kill", id);
        assertThat(process.isWaiting()).isFalse();
    }

    @Alongside
    void aShellThatIsUsedAgainIsFoundFromTheEnginesIdForIt() throws IOException {
        Sandbox sandbox = here.sandbox();
        output(sandbox, "true");
        Container container = here.container();
        var shells = new ContainerShells(
                here.engine, () -> Optional.of(container), Optional::empty, Optional.of(here.state));
        var opened = new CopyOnWriteArrayList<ShellConnector.Channel>();
        try (var pool = new ShellPool(new ShellConnector() {
            @Override
            public Channel open(Receiver receiver) throws IOException {
                opened.add(shells.open(receiver));
                return opened.getLast();
            }

            @Override
            public Optional<String> helperPath() {
                return shells.helperPath();
            }
        })) {
            pool.warm();
            eventually(opened.getFirst()::isKnownToWait);
        }
        eventually(() -> !opened.getFirst().isKnownToWait());
    }

    @Alongside
    void aReceiverThatRefusesOutputEndsTheStreamAndIsToldWhy() {
        here.sandbox().warm();
        var reason = new CompletableFuture<String>();
        here.engine.exec(here.container().id(), List.of("yes"), new ShellConnector.Receiver() {
            @Override
            public void onBytes(Output stream, byte[] bytes, int offset, int length) {
                throw new IllegalStateException("no more");
            }

            @Override
            public void onClosed(String why) {
                reason.complete(why);
            }
        });

        assertThat(reason.join()).isEqualTo("mikan could not take the output (no more)");
    }

    @Alongside
    void aCommandStraightAfterAKillRunsInANewStartAlthoughNoPingComesFirst() throws InterruptedException {
        Sandbox sandbox = here.sandbox();
        for (int pauses = 0; pauses < 6; pauses++) {
            output(sandbox, "true");
            Thread.sleep(50);
        }
        here.rig.cli("kill", here.container().id());

        assertThat(output(sandbox, "echo ran")).isEqualTo("ran");
    }

    @Alongside
    void oneConversationCannotConnectToAnothersPortEvenAfterAThirdHasStopped() {
        Sandboxes sandboxes = here.open();
        Sandbox server = sandboxes.conversation(here.id);
        Sandbox client = sandboxes.conversation(here.id + "-b");
        String address = output(
                server,
                "echo served > index.html; httpd -p 8080; ip -4 -o addr | grep -v ' lo ' | sed 's/.*inet //; s,/.*,,'");
        String fetch = "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | nc -w 2 " + address + " 8080";

        assertThat(output(server, fetch)).endsWith("served");
        assertThat(output(client, "ip -4 route")).contains("default via");
        Sandbox third = sandboxes.conversation(here.id + "-c");
        third.warm();
        third.stop();
        assertThat(client.run(fetch).stdout()).isEmpty();
    }

    @Alongside
    void aBoostOutlivesMikanAndEndsWithTheContainer() {
        here.settings("'cpus': 0.5, 'memory': '512m', 'boost': {'cpus': 1, 'memory': '4g'}");
        assertThat(OtherMikan.run(here, 1, "/pi-sandbox boost")).contains("1 CPU, 4g memory");

        Sandbox sandbox = here.sandbox();
        assertThat(chat(sandbox, "/pi-sandbox")).contains("Limits: 1 CPU, 4g memory", "Boosted: yes");
        assertLimits(sandbox, 1, 4096);
        sandbox.stop();
        assertLimits(sandbox, 0.5, 512);
        assertThat(sandbox.status().boosted()).isFalse();
    }

    @Alongside
    void aBoostAlsoEndsWhenTheContainerIsRestartedByHand() {
        here.settings("'cpus': 0.5, 'memory': '128m', 'boost': {'cpus': 1, 'memory': '256m'}");
        Sandbox sandbox = here.sandbox();
        sandbox.boost();
        here.rig.cli("restart", here.name());

        assertThat(sandbox.status().boosted()).isFalse();
        assertLimits(sandbox, 0.5, 128);
    }

    @Alongside
    void withNoDefaultsABoostedSandboxIsReallyUnlimitedAfterAStopAndKeepsItsFiles() {
        here.settings("'boost': {'cpus': 1, 'memory': '256m'}");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "echo kept > /tmp/file");
        sandbox.boost();
        assertLimits(sandbox, 1, 256);
        sandbox.stop();
        assertThat(here.networks()).isEmpty();

        assertThat(output(sandbox, CGROUP)).isEqualTo(UNLIMITED);
        assertThat(sandbox.status().limits()).isEqualTo(Limits.NONE);
        assertThat(output(sandbox, "cat /tmp/file; ip -4 -o addr | grep -vc ' lo '"))
                .isEqualTo("kept\n1");
    }

    @Alongside
    void changedSettingsReachARunningOrStoppedContainerWithNoReplacement() {
        here.settings("'cpus': 0.5, 'memory': '128m'");
        Sandbox sandbox = here.sandbox();
        assertLimits(sandbox, 0.5, 128);
        Container first = here.container();

        here.settings("'cpus': 0.75, 'memory': '1g'");
        assertLimits(sandbox, 0.75, 1024);
        here.settings("'cpus': 0.75, 'memory': '64m'");
        assertLimits(sandbox, 0.75, 64);
        here.settings("");
        assertThat(output(sandbox, CGROUP)).isEqualTo(UNLIMITED);
        assertThat(sandbox.status().limits()).isEqualTo(Limits.NONE);
        assertThat(here.container().startedAt()).isEqualTo(first.startedAt());

        sandbox.stop();
        here.settings("'cpus': 1, 'memory': '96m'");
        assertLimits(sandbox, 1, 96);
        assertThat(here.container().id()).isEqualTo(first.id());
    }

    @Alongside
    void aCommandThatOutgrowsTheMemoryLimitIsOutOfMemoryAndTheNextWorks() {
        here.settings("'memory': '64m'");
        Sandbox sandbox = here.sandbox();
        assertThat(sandbox.run("tail /dev/zero").outcome()).isEqualTo(new Outcome.OutOfMemory());
        assertThat(output(sandbox, "echo ok")).isEqualTo("ok");
    }

    @Alongside
    void usageShowsBusyProcessesAndMemoryAndNothingOnceStopped() {
        here.settings("'cpus': 0.2");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "head -c 30000000 /dev/zero > /dev/shm/ballast; while :; do :; done >/dev/null 2>&1 &");
        eventually(() -> sandbox.usage().orElseThrow().cpus() > 0.02);
        Usage usage = sandbox.usage().orElseThrow();
        assertThat(usage.cpus()).isLessThan(1);
        assertThat(usage.memoryBytes()).isBetween(30_000_000L, 60_000_000L);
        sandbox.stop();
        assertThat(sandbox.usage()).isEmpty();
    }

    @Alongside
    void withNetworkNoneThereIsOnlyLoopbackAndTheSettingTakesEffectBothWays() {
        String addresses = "ip -4 -o addr | grep -vc ' lo '; :";
        Sandbox sandbox = here.sandbox();
        assertThat(output(sandbox, addresses)).isEqualTo("1");

        here.settings("'network': 'none'");
        Result result = sandbox.run(addresses);
        assertThat(output(result)).isEqualTo("0");
        assertThat(result.notices()).singleElement().asString().contains("the network setting changed");
        assertThat(here.networks()).isEmpty();
        sandbox.stop();
        assertThat(output(sandbox, addresses)).isEqualTo("0");

        sandbox.stop();
        here.settings("");
        assertThat(output(sandbox, addresses)).isEqualTo("1");
        assertThat(here.containers()).containsExactly(here.name());
    }

    @Alongside
    void aStrangersContainerAndNetworkOfTheSameNameAreNeverStoppedRemovedOrUsed() {
        String network = "mikan-sandbox-net-" + here.id;
        here.rig.cli("network", "create", network);
        here.afterwards("network", "rm", network);
        here.rig.cli("run", "-d", "--init", "--name", here.name(), "--network", network, here.image, "sleep", "600");
        here.afterwards("rm", "-f", here.name());
        Container stranger = here.container();
        Sandboxes sandboxes = here.open();
        Sandbox sandbox = sandboxes.conversation(here.id);
        assertThat(sandbox.status().state()).isEqualTo(SandboxStatus.State.ABSENT);

        Result result = sandbox.run("readlink /proc/self/ns/pid");
        String own = here.name() + "_" + here.instance();
        assertThat(output(result))
                .isEqualTo(here.rig.cli("exec", own, "readlink", "/proc/self/ns/pid"))
                .isNotEqualTo(here.rig.cli("exec", stranger.id(), "readlink", "/proc/self/ns/pid"));
        assertThat(result.notices()).anyMatch(notice -> notice.contains(own));
        assertThat(here.networks())
                .map(BridgeNetworks.NetworkInfo::name)
                .isEqualTo(bridges(network + "_" + here.instance()));
        chat(sandbox, "/pi-sandbox full");
        sandbox.warm();
        assertThat(here.containers()).containsExactly(own);
        here.idle();
        assertThat(sandboxes.prune()).hasSize(1);
        sandbox.purge();

        assertThat(here.containers()).isEmpty();
        assertThat(here.networks()).isEmpty();
        assertThat(here.container()).isEqualTo(stranger);
    }

    @Alongside
    void aPurgeLeavesNothingAboutTheConversationAmongTheModesFiles() throws IOException {
        here.settings("'cpus': 0.5, 'boost': {'cpus': 1}, 'image': {'user': '1234:1234'}");
        Sandbox sandbox = here.sandbox();
        sandbox.warm();
        chat(sandbox, "/pi-sandbox boost");
        sandbox.purge();

        try (Stream<Path> paths = Files.walk(here.state.resolve("image"))) {
            assertThat(paths.filter(Files::isRegularFile)).isNotEmpty().allSatisfy(file -> {
                assertThat(file.toString()).doesNotContain(here.id);
                assertThat(file).content(UTF_8).doesNotContain(here.id);
            });
        }
    }

    @Alongside
    void aContainerThatAnotherMikanPurgedIsForgottenAtTheNextListing() {
        Sandbox elsewhere = here.sandbox();
        elsewhere.warm();
        var containers = new ManagedContainers(here.engine, here::instance);
        assertThat(containers.find(here.id)).isPresent();
        assertThat(containers.list(true)).hasSize(1);
        assertThat(containers.lastSeen(here.id)).isPresent();

        elsewhere.purge();

        assertThat(containers.list(true)).isEmpty();
        assertThat(containers.lastSeen(here.id)).isEmpty();
    }

    @Alongside
    void anImagesEntrypointIsSkippedAndItsUserGetsItsHomeWithWhatWasInstalledThere() {
        here.useImage("""
                echo app:x:1234:1234::/home/app:/bin/sh >> /etc/passwd
                mkdir -p /home/app/bin; echo 'echo installed' > /home/app/bin/tool-1; chmod 755 /home/app/bin/tool-1
                ln -s tool-1 /home/app/bin/tool; chown -R 1234:1234 /home/app
                """, "USER app", "ENV PATH=/home/app/bin:/bin", "ENTRYPOINT [\"false\"]");
        Sandbox sandbox = here.sandbox();
        sandbox.vault().putFile("token", "secret".getBytes(UTF_8));

        assertThat(output(sandbox, "echo $HOME; tool; cat ~/token")).isEqualTo("/home/app\ninstalled\nsecret");
        assertThat(output(sandbox, "id -u"))
                .isEqualTo(String.valueOf(StateDirectory.userId() == 0 ? 1234 : StateDirectory.userId()));
        output(sandbox, "touch own ~/own ../events/own ../skills/own && echo note >> ../MEMORY.md && rm ~/bin/tool");
        sandbox.remove();
        assertThat(output(sandbox, "ls ~/bin ~/own"))
                .contains("tool-1", "/home/app/own")
                .doesNotContain("tool\n");
    }

    @Alongside
    void anEngineThatCannotSeeTheWorkspaceIsRefusedAndNothingIsLeft() throws IOException {
        // To the engine, the workspace is at a path that does not exist, as it would be on another machine.
        try (var relay = new EngineRelay(here)) {
            relay.rewrite = request -> request.replace(here.workspace.toString(), here.root + "/elsewhere");
            assertRefused(Kind.UNAVAILABLE, () -> here.sandbox().run("true"), "cannot see", "share the workspace");
        }
        assertThat(here.containers()).isEmpty();
        assertThat(here.networks()).isEmpty();
    }

    @Alongside
    void aRuntimeThatTheEngineWouldNotUseIsRefused() {
        here.settings("'image': {'runtime': 'runc'}");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "touch /tmp/kept");

        here.settings("'image': {'runtime': 'no-such-runtime'}");
        assertThatThrownBy(() -> sandbox.run("true"))
                .isInstanceOf(MikanException.class)
                .hasMessageContainingAll("no-such-runtime", "sandbox.image.runtime");
        here.settings("'image': {'runtime': 'runc'}");
        output(sandbox, "test -e /tmp/kept");
    }

    @Alongside
    void doctorWarnsOnlyOfAnOldDockersBridgesAndLeavesNothingBehind() {
        boolean hasGap = !here.engine.podman()
                && Integer.parseInt(here.engine.info().release().split("\\.", 2)[0]) < 28;
        List<Finding> findings = here.builder().diagnose();
        assertThat(findings)
                .filteredOn(finding -> finding.level() != Finding.Level.OK)
                .hasSize(hasGap ? 1 : 0)
                .allMatch(finding -> finding.level() == Finding.Level.WARNING
                        && finding.detail().endsWith("-s 10.213.0.0/16 -d 10.213.0.0/16 -j DROP"));
        assertThat(findings).extracting(Finding::subject).contains("engine", "limits", "image", "network");
        assertThat(here.rig.cli("ps", "-aq", "-f", "name=mikan-doctor")).isEmpty();
        assertThat(here.state).isEmptyDirectory();
    }
}
