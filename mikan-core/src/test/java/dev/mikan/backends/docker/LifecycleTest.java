package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.CGROUP;
import static dev.mikan.backends.docker.Checks.PATIENCE;
import static dev.mikan.backends.docker.Checks.assertLimits;
import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.cgroup;
import static dev.mikan.backends.docker.Checks.eventually;
import static dev.mikan.backends.docker.Checks.inParallel;
import static dev.mikan.backends.docker.Checks.occupy;
import static dev.mikan.backends.docker.Checks.output;
import static dev.mikan.backends.docker.Checks.release;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Command;
import dev.mikan.Event;
import dev.mikan.Event.Transition;
import dev.mikan.Execution;
import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class LifecycleTest extends OnEngine {
    @Alongside
    void newFilesAndNewCredentialsNeverReplaceTheContainer() {
        Sandboxes first = here.open();
        output(first.conversation(here.id), "touch file ../events/event /tmp/scratch");
        Container before = here.container();
        first.conversation(here.id).vault().putFile("key", "value".getBytes(UTF_8));
        first.close();

        Result result = here.sandbox().run("ls /tmp/scratch; cat ~/key");
        assertThat(output(result)).isEqualTo("/tmp/scratch\nvalue");
        assertThat(result.notices()).isEmpty();
        assertThat(here.container()).isEqualTo(before);
    }

    @Alongside
    void twentyFirstCommandsFromTwoProcessesRunInOneContainer() {
        inParallel(List.of(1, 2), process -> OtherMikan.run(here, 10, "echo ran >>/tmp/runs"));

        assertThat(here.rig.cli("exec", here.container().id(), "cat", "/tmp/runs"))
                .hasLineCount(20);
        assertThat(here.containers()).hasSize(1);
        assertThat(here.networks()).hasSize(1);
    }

    @Alongside
    void theIdleClockStartsWhenACommandEnds() {
        here.settings("'idleTimeout': '2s'");
        var stopped = new CompletableFuture<Instant>();
        Sandbox sandbox = here.open(here.builder().sweep(true).onEvent(event -> {
                    if (event instanceof Event.Lifecycle change && change.transition() == Transition.STOPPED) {
                        stopped.complete(Instant.now());
                    }
                }))
                .conversation(here.id);
        Instant began = Instant.now();

        assertThat(output(sandbox, "sleep 6; echo ok")).isEqualTo("ok");
        assertThat(stopped).succeedsWithin(PATIENCE);
        assertThat(stopped.join()).isAfter(began.plusSeconds(6 + 2));
        assertThat(here.container().running()).isFalse();
    }

    @Alongside
    void aCommandThatArrivesDuringAnIdleStopRuns() throws IOException {
        try (var relay = new EngineRelay(here)) {
            Sandboxes sandboxes = here.open();
            Sandbox sandbox = sandboxes.conversation(here.id);
            output(sandbox, "touch /tmp/kept");
            var arrived = new CompletableFuture<Execution>();
            relay.during = call -> {
                if (call.contains("/stop")) {
                    arrived.complete(sandbox.start(Command.of("test -e /tmp/kept"), (stream, bytes) -> {}));
                }
            };
            here.idle();

            assertThat(sandboxes.prune()).hasSize(1);
            assertThat(arrived.join().await().outcome()).isEqualTo(new Outcome.Exited(0));
            assertThat(here.transitions()).containsExactly(Transition.CREATED, Transition.STOPPED, Transition.STARTED);
        }
    }

    @Alongside
    void orphansAreReapedSoForksKeepWorking() {
        Sandbox sandbox = here.sandbox();
        assertThat(output(sandbox, "for i in $(seq 1100); do (true &) || exit; done; echo forked"))
                .isEqualTo("forked");
        eventually(
                () -> !output(sandbox, "cat /proc/[0-9]*/stat 2>/dev/null; :").contains(") Z "));
    }

    @Alongside
    void stoppedSandboxesHoldNoNetworkSoTheFiftyFirstStarts() {
        Sandboxes sandboxes = here.open();
        inParallel(
                IntStream.range(0, 50).boxed().toList(),
                number -> sandboxes.conversation(here.id + "-" + number).warm());
        assertThat(here.networks()).hasSize(50);

        here.idle();
        assertThat(sandboxes.prune()).hasSize(50);
        assertThat(here.networks()).isEmpty();
        assertThat(output(sandboxes.conversation(here.id), "echo ok")).isEqualTo("ok");
        assertThat(sandboxes.list())
                .filteredOn(status -> status.state() == SandboxStatus.State.STOPPED)
                .hasSize(50);
    }

    @Alongside
    void aRequestOutsideTheAllowedRangeIsRefusedAndChangesNothing() {
        here.settings("'cpus': 0.5, 'memory': '128m', 'max': {'cpus': 1, 'memory': '1g'}");
        Sandbox sandbox = here.sandbox();
        assertLimits(sandbox, 0.5, 128);
        for (String memory : List.of("900g", "banana", "-1")) {
            assertRefused(Kind.INVALID, () -> sandbox.setLimits("1", memory), "16m to 1g");
        }
        for (String cpus : List.of("0", "-1", "1.5")) {
            assertRefused(Kind.INVALID, () -> sandbox.setLimits(cpus, "256m"), "0.01 to 1 CPUs");
        }
        assertLimits(sandbox, 0.5, 128);
        sandbox.setLimits(null, "1g");
        assertLimits(sandbox, 0.5, 1024);
    }

    @Alongside
    void moreCpusThanTheEngineHasAreCappedWithANotice() {
        here.settings("'cpus': 5000, 'memory': '64m'");
        Result result = here.sandbox().run(CGROUP);
        assertThat(output(result)).isEqualTo(cgroup((double) here.engine.info().cpus(), 64));
        assertThat(result.notices()).singleElement().asString().contains("capped");
    }

    @Alongside
    void aMovedTagReplacesTheContainerOnceItIsIdleAndKeepsTheHome() {
        here.useImage("", "ENV RELEASE=1");
        Sandboxes sandboxes = here.open();
        Sandbox sandbox = sandboxes.conversation(here.id);
        output(sandbox, "echo kept > ~/file; touch /tmp/scratch");
        Execution busy = occupy(sandbox);
        here.useImage("", "ENV RELEASE=2");
        assertThat(sandboxes.prune()).isEmpty();
        assertThat(output(sandbox, "echo $RELEASE")).isEqualTo("1");
        release(busy);

        Result result = sandbox.run("echo $RELEASE; cat ~/file; ls /tmp");
        assertThat(output(result)).isEqualTo("2\nkept");
        assertThat(result.notices()).singleElement().asString().contains("replaced because its image changed");
        assertThat(here.containers()).containsExactly(here.name());
    }

    @Alongside
    void anImageWithANewIdAndTheSameContentReplacesNothingAndKeepsSnapshotsUsable() {
        String source = here.id + "-source";
        String archive = here.root.resolve("root.tar").toString();
        here.afterwards("rm", source);
        here.rig.cli("create", "--network=none", "--name", source, here.base);
        here.rig.cli("export", "-o", archive, source);
        here.image = "localhost/" + here.id + ":1";
        String first = here.rig.cli("import", archive, here.image).strip();
        here.afterwards("rmi", "-f", first);
        Sandbox sandbox = here.sandbox();
        output(sandbox, "echo kept > /tmp/scratch");
        sandbox.snapshots().create("before");

        String second = here.rig.cli("import", archive, here.image).strip();
        here.afterwards("rmi", "-f", second);
        assertThat(second).isNotEqualTo(first);
        Result result = here.sandbox().run("cat /tmp/scratch; rm /tmp/scratch");
        assertThat(output(result)).isEqualTo("kept");
        assertThat(result.notices()).isEmpty();
        sandbox.snapshots().restore("before");
        assertThat(output(sandbox, "cat /tmp/scratch")).isEqualTo("kept");
    }

    @Alongside
    void memoryIsNotLoweredBelowWhatIsInUse() {
        here.settings("'memory': '128m'");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "head -c 40000000 /dev/zero > /dev/shm/held");
        assertThatThrownBy(() -> sandbox.setLimits(null, "32m")).hasMessageContainingAll("it uses", "First end some");
        assertThat(sandbox.status().limits().memoryBytes()).hasValue(128L << 20);
        output(sandbox, "rm /dev/shm/held; head -c 60000000 /dev/zero > cached; sync cached");
        assertThat(sandbox.setLimits(null, "32m").limits().memoryBytes()).hasValue(32L << 20);
    }

    @Alongside
    void doctorTriesAWriteAsTheContainersUser() throws IOException {
        try (var relay = new EngineRelay(here)) {
            relay.rewrite = request -> request.replaceFirst("\"User\":\"\\d", "\"User\":\"7");
            assertThat(here.builder().diagnose())
                    .anyMatch(finding -> finding.level() == Finding.Level.PROBLEM
                            && finding.detail().contains("could not write"));
        }
        assertThat(here.state).isEmptyDirectory();
    }

    @Alongside
    void aReplacementThatCannotWorkLeavesTheOldContainerAsItWas() {
        here.settings("'boost': {'cpus': 1, 'memory': '256m'}");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "touch /tmp/scratch");
        sandbox.boost();
        Container before = here.container();

        here.base = here.rig.debian();
        here.useImage("rm /bin/dd", "USER 1234");
        assertRefused(Kind.UNAVAILABLE, () -> here.sandbox().run("true"), "lacks these tools", "dd");
        assertThat(here.builder().diagnose())
                .anyMatch(finding -> finding.level() == Finding.Level.PROBLEM
                        && finding.detail().contains("dd"));
        here.useImage("rm /bin/sh");
        assertRefused(Kind.INVALID, () -> here.sandbox().run("true"), "has no sh");

        assertThat(here.containers()).containsExactly(here.name());
        assertThat(here.container()).isEqualTo(before);
        output(sandbox, "test -e /tmp/scratch && touch own ~/own");
        assertLimits(sandbox, 1, 256);
    }

    @Alongside
    void aContainerThatWasRemovedOrStoppedByHandComesBackWithItsFiles() {
        Sandboxes sandboxes = here.open();
        Sandbox sandbox = sandboxes.conversation(here.id);
        output(sandbox, "echo work > file; echo home > ~/file");
        here.rig.cli("rm", "-f", here.name());
        assertThat(output(sandbox, "cat file ~/file")).isEqualTo("work\nhome");

        here.rig.cli("stop", here.name());
        assertThat(sandboxes.prune()).isEmpty();
        assertThat(here.networks()).isEmpty();
        sandbox.warm();
        here.rig.cli("stop", here.name());
        here.rig.cli("network", "rm", "mikan-sandbox-net-" + here.id);
        assertThat(output(sandbox, "cat file ~/file")).isEqualTo("work\nhome");
    }

    @Alongside
    void aMemoryFileThatTheHostRenamesIntoPlaceLosesNoWrite() throws IOException {
        Sandbox sandbox = here.sandbox();
        Path memory = here.workspace.resolve("MEMORY.md");
        output(sandbox, "echo guest-1 >> ../MEMORY.md; touch /tmp/scratch");
        Path next = Files.writeString(here.workspace.resolve("next"), Files.readString(memory) + "host-1\n");
        Files.move(next, memory, StandardCopyOption.ATOMIC_MOVE);
        output(sandbox, "echo guest-2 >> ../MEMORY.md");
        assertThat(memory).hasContent("guest-1\nhost-1\nguest-2\n");

        // Now in the middle of a command, which writes to the file that has just lost its name.
        Path directory = here.workspace.resolve(here.id);
        Execution command = sandbox.start(
                Command.of("touch began; until [ -e renamed ]; do sleep 0.05; done; echo guest-3 >> ../MEMORY.md"),
                (stream, bytes) -> {});
        eventually(() -> Files.exists(directory.resolve("began")));
        Files.move(Files.writeString(next, "host-2\n"), memory, StandardCopyOption.ATOMIC_MOVE);
        Files.createFile(directory.resolve("renamed"));

        assertThat(command.await().notices()).singleElement().asString().contains("MEMORY.md.conflict-");
        assertThat(output(sandbox, "cat ../MEMORY.md")).isEqualTo("host-2");
        assertThat(PrivateFiles.entries(here.workspace))
                .filteredOn(file -> file.toString().contains(".conflict-"))
                .singleElement()
                .satisfies(copy -> assertThat(copy).content().endsWith("guest-3\n"));
    }

    @Alongside
    void pastMaxRunningTheLongestIdleStopsAndWithAllBusyTheCallerWaitsAndThenIsRefused() {
        here.settings("'maxRunning': 2, 'network': 'none'");
        Sandboxes sandboxes = here.open();
        List<Sandbox> all = Stream.of("a", "b", "c")
                .map(name -> sandboxes.conversation(here.id + name))
                .toList();
        Supplier<List<Boolean>> running = () -> all.stream()
                .map(sandbox -> sandbox.status().state() == SandboxStatus.State.RUNNING)
                .toList();
        for (int index : new int[] {0, 1, 0, 2}) {
            here.idle();
            output(all.get(index), "true");
        }
        assertThat(running.get()).containsExactly(true, false, true);

        Execution first = occupy(all.get(0));
        Execution third = occupy(all.get(2));
        Execution refused = all.get(1).start(Command.of("true"), (stream, bytes) -> {});
        assertRefused(
                Kind.BUSY,
                () -> {
                    while (refused.await(Duration.ofMillis(200)).isEmpty()) {
                        here.idle();
                    }
                },
                "sandbox.maxRunning");

        Execution waiting = all.get(1).start(Command.of("true"), (stream, bytes) -> {});
        assertThat(waiting.await(Duration.ofSeconds(1))).isEmpty();
        release(third);
        assertThat(waiting.await().outcome()).isEqualTo(new Outcome.Exited(0));
        assertThat(running.get()).containsExactly(true, true, false);
        release(first);
    }

    @Alongside
    void networksAreCutFromThePoolAroundOthersUntilItIsFull() {
        here.rig.cli("network", "create", "--subnet", "10.214.7.0/28", here.id);
        here.afterwards("network", "rm", here.id);
        here.settings("'subnetPool': '10.214.7.0/27'");
        Sandboxes sandboxes = here.open();
        inParallel(
                List.of("a", "b"),
                name -> sandboxes.conversation(here.id + name).warm());
        assertThat(here.networks())
                .map(network -> network.subnets().getFirst().toString())
                .containsExactlyInAnyOrder("10.214.7.16/29", "10.214.7.24/29");

        assertRefused(Kind.BUSY, sandboxes.conversation(here.id)::warm, "sandbox.subnetPool 10.214.7.0/27");
        sandboxes.conversation(here.id + "a").stop();
        assertThat(output(sandboxes.conversation(here.id), "ip -4 -o addr show eth0"))
                .contains(" 10.214.7.");
    }

    @Alongside
    void aWarmCommandAsksTheEngineNothingAndAColdOneListsNothing() throws IOException {
        here.sandbox().warm();
        try (var relay = new EngineRelay(here)) {
            Sandbox sandbox = here.sandbox();
            output(sandbox, "true");
            assertThat(relay.calls)
                    .map(call -> call.replaceAll(" HTTP.*|/v1\\.\\d+|/[0-9a-f]{64}", ""))
                    .containsExactly(
                            "GET /_ping",
                            "GET /containers/" + here.name() + "/json",
                            "GET /images/" + here.image + "/json",
                            "POST /containers/exec",
                            "POST /exec/start");
            relay.calls.clear();
            IntStream.range(0, 20).forEach(unused -> output(sandbox, "true"));
            // All that may happen is that a spare shell is opened.
            assertThat(relay.calls).allMatch(call -> call.contains("/exec"));
        }
    }

    @Alongside
    void aPausedContainerIsExplained() {
        here.sandbox().warm();
        here.rig.cli("pause", here.name());
        assertRefused(Kind.UNAVAILABLE, () -> here.sandbox().run("true"), "docker unpause " + here.name());
        here.rig.cli("unpause", here.name());
    }
}
