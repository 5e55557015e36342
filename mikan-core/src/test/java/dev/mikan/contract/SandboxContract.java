package dev.mikan.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.Job;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import java.util.List;

/**
 * The suite that every mode passes; a new mode adds one subclass. It never asks which mode it is in. This part checks
 * each declared capability against behaviour, and that what is not declared is refused by name.
 */
public abstract class SandboxContract extends TransferContract {
    @Case
    void vaultVariablesReachTheNextCommandExactlyWhenThatIsDeclared() {
        Sandbox sandbox = sandbox();
        String name = unique();
        String script = "printf %s \"${" + name + "-unset}\"";
        for (String value : List.of("first", "it's\n\"second\" ")) {
            sandbox.vault().putEnv(name, value);
            assertThat(output(sandbox, script)).isEqualTo(can(Capability.VAULT_ENV) ? value : "unset");
        }
        assertThat(output(sandbox, Command.of(script).withEnv(name, "own"))).isEqualTo("own");
        Sandbox other = sandbox();
        if (!other.vault().name().equals(sandbox.vault().name())) {
            assertThat(output(other, script)).isEqualTo("unset");
        }
        sandbox.vault().removeEnv(name);
        assertThat(output(sandbox, script)).isEqualTo("unset");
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

    @Case
    void conversationsSeeEachOthersFilesOnlyWithoutIsolation() {
        Sandbox first = sandbox();
        String name = unique();
        output(first, "touch " + name);
        Result seen = sandbox().run("test -e " + first.workingDirectory() + "/" + name);
        assertThat(seen.exitCode()).hasValue(can(Capability.ISOLATION) ? 1 : 0);
    }

    @Case
    void aSandboxStopsAndResumesWithItsFilesOrSaysThatItCannot() {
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

    @Case
    void limitsReachTheCgroupOrAreRefusedByName() {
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
