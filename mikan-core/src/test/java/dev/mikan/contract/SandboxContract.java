package dev.mikan.contract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.Execution;
import dev.mikan.Job;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.OutputListener;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * The suite that every mode passes; a new mode adds one subclass. It never asks which mode it is in. This part checks
 * each declared capability against behaviour, and that what is not declared is refused by name.
 */
public abstract class SandboxContract extends SnapshotContract {
    /** The switch has no default, so a new capability does not compile until it has a check. */
    @ParameterizedTest
    @EnumSource(Capability.class)
    @ResourceLock(Case.SANDBOX)
    void aCapabilityWorksExactlyWhenItIsDeclared(Capability capability) throws Throwable {
        Executable check = switch (capability) {
            case ISOLATION -> this::conversationsSeeEachOthersFilesAndProcessesOnlyWithoutIsolation;
            case NETWORK_ISOLATION -> this::conversationsReachEachOthersPortsOnlyWithoutNetworkIsolation;
            case VAULT_ENV -> this::vaultVariablesReachTheNextCommandExactlyWhenThatIsDeclared;
            case VAULT_FILES -> () -> checkFileCredential(false, can(Capability.VAULT_FILES));
            case PROJECTED_FILES ->
                () -> checkFileCredential(true, can(Capability.PROJECTED_FILES) || can(Capability.VAULT_FILES));
            case LIFECYCLE -> this::aSandboxStopsAndResumesWithItsFilesOrSaysThatItCannot;
            case LIMITS -> this::limitsReachTheCgroupOrAreRefusedByName;
            case WORKSPACE_MOUNT -> this::theMountModeDecidesWhatASandboxSeesOrIsRefused;
            case TRANSFER -> this::aTreeIsPushedAndPulledWithItsModesAndLinksOrThatIsRefusedByName;
            case STREAMING -> this::outputArrivesBeforeTheEndOnlyWithStreaming;
            case CANCEL -> this::aCommandIsCancelledOrRunsUntilItsTimeout;
            case LASTING_JOBS -> this::aJobIsFoundByTheNextMikanAndKilledWithItsChildren;
            case FILTERED_NETWORK -> this::aHostCanBeAllowedOrAFilteredNetworkIsRefusedByName;
            case TERMINALS -> this::aShellHasASizeFollowsAResizeAndOutlivesCtrlCOrTerminalsAreRefusedByName;
            case SNAPSHOTS -> this::aSnapshotIsRestoredAndForkedExactlyOrThatIsRefusedByName;
            case PORTS -> this::aServerOnEitherLoopbackAddressIsReachedOrPortsAreRefusedByName;
        };
        check.execute();
    }

    @Test
    @ResourceLock(Case.SANDBOX)
    void aPurgeEndsTheJobsAndErasesTheConversationsOwnCredentials() {
        Sandbox sandbox = sandboxes.conversation(unique());
        String name = unique();
        if (!sandbox.vault().isCommon()) {
            sandbox.vault().putEnv(name, "value");
            sandbox.vault().putFile(name, name.getBytes(UTF_8));
        }
        sandbox.jobs().start(Command.of("echo $$ > " + name + ".pid; exec sleep 300"));
        awaitFile(sandbox, name + ".pid");

        sandbox.purge();
        assertThat(sandboxes.list()).noneMatch(status -> status.id().equals(sandbox.id()));
        assertThat(sandbox.vault().envNames()).doesNotContain(name);
        assertThat(sandbox.jobs().list()).isEmpty();
        assertThat(output(sandbox, "echo \"${" + name + "-unset}\"; grep -rls " + name + " ~/.mikan ~/" + name + "; :"))
                .isEqualTo("unset\n");
        if (!can(Capability.LIFECYCLE)) {
            assertThat(output(sandbox, "cat " + name + ".pid")).isNotBlank();
            assertThat(living(sandbox, name + ".pid")).isEmpty();
        }
    }

    /**
     * Asserts that other conversations cannot connect to {@code server}. A mode overrides this only if its rig cannot
     * enforce that, and then checks what it asks of the engine.
     */
    protected void assertPortsAreClosed(Sandbox server, Runnable assertByConnecting) {
        assertByConnecting.run();
    }

    private void conversationsReachEachOthersPortsOnlyWithoutNetworkIsolation() {
        boolean isolated = can(Capability.NETWORK_ISOLATION);
        Sandbox server = sandbox();
        Sandbox other = sandbox();
        // The network may be this machine's, so the test keeps to loopback until it has seen that it is not.
        try (var listener = new GuestListener(other, false)) {
            assertThat(listener.answers(other, "127.0.0.1")).isTrue();
            assertThat(listener.answers(server, "127.0.0.1")).isEqualTo(!isolated);
        }
        if (isolated) {
            try (var listener = new GuestListener(server, true)) {
                List<String> addresses = listener.addresses();
                assertThat(addresses).contains("127.0.0.1").allMatch(address -> listener.answers(server, address));
                assertPortsAreClosed(
                        server, () -> assertThat(addresses).noneMatch(address -> listener.answers(other, address)));
            }
        }
    }

    /** What a filtered network then does is in mikan-gateway's suite, since it needs the gateway. */
    private void aHostCanBeAllowedOrAFilteredNetworkIsRefusedByName() {
        Sandbox sandbox = sandboxes.conversation(unique());
        if (can(Capability.FILTERED_NETWORK)) {
            sandbox.egress().allow("example.com");
            assertThat(sandbox.egress().allowed()).containsExactly("example.com");
            return;
        }
        assertRefused(
                Kind.UNSUPPORTED,
                "Allowing a host needs",
                () -> sandbox.egress().allow("example.com"));
        var changed = (ObjectNode) JsonMapper.shared().readTree(settings());
        changed.withObjectProperty("sandbox").put("network", "filtered");
        PrivateFiles.write(state.resolve("settings.json"), changed.toString().getBytes(UTF_8));
        try {
            assertRefused(Kind.UNSUPPORTED, "sandbox.network: filtered needs", () -> sandbox.run("true"));
        } finally {
            PrivateFiles.write(state.resolve("settings.json"), settings().getBytes(UTF_8));
        }
    }

    private void checkFileCredential(boolean projectFiles, boolean delivered) {
        var changed = (ObjectNode) JsonMapper.shared().readTree(settings());
        changed.withObjectProperty("sandbox").put("projectFiles", projectFiles);
        PrivateFiles.write(state.resolve("settings.json"), changed.toString().getBytes(UTF_8));
        Sandbox sandbox = sandbox();
        String name = unique();
        String show = "cat ~/" + name + " 2>/dev/null || printf none";
        try {
            for (String content : List.of("first", "second")) {
                sandbox.vault().putFile(name, content.getBytes(UTF_8));
                assertThat(output(sandbox, show)).isEqualTo(delivered ? content : "none");
            }
            assertThat(output(sandbox(), show)).isEqualTo(delivered && hasCommonVault() ? "second" : "none");
            if (delivered) {
                sandbox.run("chmod u+w ~/" + name + "; echo changed > ~/" + name);
                assertThat(state.resolve("vaults")
                                .resolve(sandbox.vault().name())
                                .resolve(name))
                        .hasContent("second");
            }
            sandbox.vault().removeFile(name);
            assertThat(output(sandbox, show)).isEqualTo("none");
        } finally {
            PrivateFiles.write(state.resolve("settings.json"), settings().getBytes(UTF_8));
        }
    }

    private void theMountModeDecidesWhatASandboxSeesOrIsRefused() throws IOException {
        Sandbox sandbox = sandboxes.conversation(unique());
        if (!can(Capability.WORKSPACE_MOUNT)) {
            assertRefused(Kind.UNSUPPORTED, "mount mode full needs", () -> sandbox.setMount(WorkspaceMount.FULL));
            return;
        }
        String name = unique();
        output(sandbox, "echo own > " + name);
        assertThat(workspace.resolve(sandbox.id().value()).resolve(name)).hasContent("own");
        Files.writeString(workspace.resolve(name), "top");
        String show = "cat /workspace/" + name + " 2>/dev/null || printf none";
        assertThat(output(sandbox, show)).isEqualTo("none");
        sandbox.setMount(WorkspaceMount.FULL);
        assertThat(output(sandbox, show)).isEqualTo("top");
    }

    private void outputArrivesBeforeTheEndOnlyWithStreaming() {
        Sandbox sandbox = sandbox();
        String name = unique();
        var seen = new ByteArrayOutputStream();
        Execution execution = sandbox.start(
                Command.of("echo early; echo y > " + name + "; while [ -e " + name + " ]; do sleep 0.1; done"),
                OutputListener.to(seen, seen));
        awaitFile(sandbox, name);
        if (can(Capability.STREAMING)) {
            eventually(() -> seen.size() > 0);
        } else {
            output(sandbox, "sleep 1");
            assertThat(seen.size()).isZero();
        }
        output(sandbox, "rm " + name);
        assertThat(execution.await(TIMEOUT).orElseThrow().outcome()).isEqualTo(new Outcome.Exited(0));
        assertThat(seen.toString(UTF_8)).isEqualTo("early\n");
    }

    private void aCommandIsCancelledOrRunsUntilItsTimeout() {
        Sandbox sandbox = sandbox();
        String pids = unique();
        Command command = Command.of("echo $$ > " + pids + "; sleep 300");
        Execution execution = sandbox.start(
                can(Capability.CANCEL) ? command : command.withTimeout(Duration.ofSeconds(8)), (stream, bytes) -> {});
        awaitFile(sandbox, pids);
        execution.cancel();
        assertThat(execution.await(TIMEOUT).orElseThrow().outcome())
                .isEqualTo(can(Capability.CANCEL) ? new Outcome.Cancelled() : new Outcome.TimedOut());
        assertThat(living(sandbox, pids)).isEmpty();
    }

    private void vaultVariablesReachTheNextCommandExactlyWhenThatIsDeclared() {
        Sandbox sandbox = sandbox();
        String name = unique();
        String script = "printf %s \"${" + name + "-unset}\"";
        for (String value : List.of("first", "it's\n\"second\" ")) {
            sandbox.vault().putEnv(name, value);
            assertThat(output(sandbox, script)).isEqualTo(can(Capability.VAULT_ENV) ? value : "unset");
        }
        assertThat(output(sandbox, Command.of(script).withEnv(name, "own"))).isEqualTo("own");
        Sandbox other = sandbox();
        assertThat(List.of(sandbox.vault(), other.vault())).allMatch(vault -> vault.isCommon() == hasCommonVault());
        assertThat(other.vault().name().equals(sandbox.vault().name())).isEqualTo(hasCommonVault());
        assertThat(other.vault().envNames().contains(name)).isEqualTo(hasCommonVault());
        assertThat(output(other, script)).isEqualTo(hasCommonVault() ? output(sandbox, script) : "unset");
        sandbox.vault().removeEnv(name);
        assertThat(output(sandbox, script)).isEqualTo("unset");
    }

    @Case
    void aTemporaryConversationLeavesNothingAndCannotComeBack() throws Exception {
        ConversationId id = ConversationId.temporary();
        if (!can(Capability.LIFECYCLE)) {
            assertRefused(MikanException.Kind.UNSUPPORTED, "temporary", () -> sandboxes.createTemporary(id));
            return;
        }
        Sandbox sandbox = sandboxes.createTemporary(id);
        sandbox.egress().setLimit(List.of());
        sandbox.vault().putEnv("NAME", "value");
        assertThat(output(sandbox, "echo $NAME >~/note; ls -A /workspace")).isEqualTo(id + "\n");
        if (can(Capability.WORKSPACE_MOUNT)) {
            assertThat(sandbox.files().read(Sandboxes.TEMPORARY_HOME + "/note"))
                    .asString(UTF_8)
                    .isEqualTo("value\n");
        }

        sandbox.purge();
        sandbox.purge();
        assertRefused(MikanException.Kind.NOT_FOUND, "has been purged", () -> sandbox.run("true"));
        assertRefused(
                MikanException.Kind.NOT_FOUND,
                "has been purged",
                () -> sandbox.vault().putEnv("NAME", "value"));
        for (Path top : List.of(state, workspace)) {
            Process find = new ProcessBuilder("find", top.toString(), "-name", "*" + id + "*").start();
            assertThat(find.getInputStream()).asString(UTF_8).isEmpty();
        }
    }

    @Case
    void aCommandAndItsVariablesAreInNoArgumentList() {
        Sandbox sandbox = sandbox();
        String secret = unique();
        String arguments = output(
                sandbox,
                Command.of(": " + secret + "; cat /proc/[0-9]*/cmdline 2>/dev/null; :")
                        .withEnv("S", secret));
        assertThat(arguments).contains("sh").doesNotContain(secret);
    }

    private void conversationsSeeEachOthersFilesAndProcessesOnlyWithoutIsolation() {
        Sandbox first = sandbox();
        String name = unique();
        output(first, "touch " + name);
        Sandbox other = sandbox();
        Result seen = other.run("test -e " + first.workingDirectory() + "/" + name);
        assertThat(seen.exitCode()).hasValue(can(Capability.ISOLATION) ? 1 : 0);

        output(first, "sh -c 'while [ -e $0 ]; do sleep 0.2; done' " + name + " >/dev/null 2>&1 &");
        String processes = "cat /proc/[0-9]*/cmdline 2>/dev/null; :";
        eventually(() -> output(first, processes).contains(name));
        assertThat(output(other, processes).contains(name)).isEqualTo(!can(Capability.ISOLATION));
        output(first, "rm " + name);
    }

    private void aSandboxStopsAndResumesWithItsFilesOrSaysThatItCannot() {
        Sandbox sandbox = sandbox();
        if (!can(Capability.LIFECYCLE)) {
            assertRefused(Kind.UNSUPPORTED, "stop needs image:", sandbox::stop);
            return;
        }
        String name = unique();
        output(sandbox, "echo work > " + name + "; echo home > ~/" + name);
        Job job = sandbox.jobs().start(Command.of("sleep 300"));
        assertThat(sandbox.status().state()).isEqualTo(SandboxStatus.State.RUNNING);
        sandbox.stop();
        assertThat(sandbox.status().state()).isNotEqualTo(SandboxStatus.State.RUNNING);
        assertThat(output(sandbox, "cat " + name + " ~/" + name)).isEqualTo("work\nhome\n");
        assertThat(sandbox.jobs().get(job.id()).state()).isNotEqualTo(Job.State.RUNNING);
    }

    private void limitsReachTheCgroupOrAreRefusedByName() {
        Sandbox sandbox = sandboxes.conversation(unique());
        if (!can(Capability.LIMITS)) {
            assertRefused(Kind.UNSUPPORTED, "boost needs image: or kubernetes:", sandbox::boost);
            assertRefused(Kind.UNSUPPORTED, "needs image: or kubernetes:", () -> sandbox.setLimits("1", null));
            return;
        }
        assertRefused(Kind.INVALID, "Ask for 0.01", () -> sandbox.setLimits("banana", null));
        assertThat(sandbox.setLimits(null, "96m").limits().memoryBytes()).hasValue(96L << 20);
        assertThat(output(sandbox, "cd /sys/fs/cgroup; cat memory/memory.limit_in_bytes 2>/dev/null || cat memory.max"))
                .isEqualTo((96L << 20) + "\n");
    }
}
