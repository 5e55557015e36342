package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.output;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.AptRepository;
import dev.mikan.testing.OddStart;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;

/** Packages, shared memory, the host name and the environment of a Debian container, on either engine. */
abstract class WorkplaceCases extends OnEngine {
    private static final String CAPABILITIES =
            "grep -E '^(Cap(Eff|Bnd|Amb)|NoNewPrivs)' /proc/self/status | cut -f 2 | xargs";
    private static final String NONE = "0000000000000000 0000000000000000 0000000000000000 1";
    private static final String SHM_KIBIBYTES = "df -k --output=size /dev/shm | tail -n 1";

    @BeforeEach
    void useDebian() {
        assumeTrue(StateDirectory.userId() == 0, "commands are root only when the tests are");
        here.image = here.rig.debian();
        here.base = here.rig.debian();
    }

    @Alongside
    void withoutCapabilitiesASimplePackageInstallsAndOneThatAddsAUserGetsAdvice() {
        // As in any image whose build ran apt.
        here.useImage("cd /var; d='cache/apt/archives/partial lib/apt/lists/partial lib/apt/lists/auxfiles';"
                + " mkdir -p $d; chmod 700 $d; chown _apt $d");
        here.settings("'network': 'none'");
        Sandbox sandbox = here.sandbox();
        assertThat(output(sandbox, CAPABILITIES)).isEqualTo(NONE);
        output(sandbox, AptRepository.USE);
        Result simple = sandbox.run("apt-get update && apt-get install -y greeter && greet");
        assertThat(output(simple)).endsWith("greetings");
        assertThat(simple.stderr()).doesNotContain("W:", "E:");
        assertThat(simple.notices()).isEmpty();
        assertThat(sandbox.run("apt-get install -y absent").notices()).isEmpty();

        for (String script : List.of("apt-get install -y service", "apt-get install -y service 2>&1 | tail -n 3")) {
            assertThat(sandbox.run(script).notices()).singleElement().asString().contains("sandbox.image.install");
        }
    }

    @Alongside
    void withInstallAPackageAddsAUserWhoseProcessesStillEndAndCredentialsStayReadOnly() {
        // Root's entry must be mended for this home, and useradd must still be able to replace the file.
        here.useImage("", "ENV HOME=/home/work");
        here.settings("'network': 'none', 'image': {'install': true}");
        Sandbox sandbox = here.sandbox();
        sandbox.vault().putFile("token", "secret".getBytes(UTF_8));
        assertThat(output(sandbox, CAPABILITIES)).isEqualTo("00000000000000fb 00000000000000fb 0000000000000000 1");
        output(sandbox, AptRepository.USE + "apt-get update && apt-get install -y service");
        assertThat(output(sandbox, "stat -c '%U %a' /var/lib/service; getent passwd root | cut -d : -f 6"))
                .isEqualTo("service 2750\n/home/work");
        assertThat(sandbox.run("echo x >~/token; chown 1 ~/token").stderr().lines())
                .hasSize(2)
                .allMatch(line -> line.contains("Read-only file system"));

        Result slept = sandbox.run(Command.of("runuser -u nobody -- sh -c 'id -un; exec sleep 300'")
                .withTimeout(Duration.ofSeconds(3)));
        assertThat(slept.outcome()).isInstanceOf(Outcome.TimedOut.class);
        assertThat(slept.stdout()).isEqualTo("nobody\n");
        assertThat(output(sandbox, "cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '"))
                .doesNotContain("sleep 300");
    }

    @Alongside
    void aUserOtherThanRootGetsNoCapabilityAndIsToldWhy() {
        here.settings("'network': 'none', 'image': {'install': true, 'user': '4321'}");
        Sandbox sandbox = here.sandbox();
        Result first = sandbox.run(CAPABILITIES + "; whoami; echo $USER");
        assertThat(output(first)).isEqualTo(NONE + "\nmikan\nmikan");
        assertThat(first.notices()).singleElement().asString().contains("no effect", "sandbox.image.user");
        assertThat(sandbox.run("apt-get install -y greeter").notices())
                .singleElement()
                .asString()
                .contains("need root", "sandbox.image.user");
    }

    @Alongside
    void changingASettingReplacesTheContainerAndNothingRunsWithCapabilitiesThatWereTakenAway() {
        here.settings("'network': 'none'");
        Sandbox sandbox = here.sandbox();
        assertThat(output(sandbox, "head -c 100000000 /dev/zero >/dev/shm/big && " + SHM_KIBIBYTES))
                .isEqualTo("262144");

        here.settings("'network': 'none', 'image': {'shmSize': '32m', 'install': true}");
        Result installing = sandbox.run("touch /tmp/f && chown 1 /tmp/f && " + SHM_KIBIBYTES);
        assertThat(output(installing)).isEqualTo("32768");
        assertThat(installing.notices()).anyMatch(notice -> notice.contains("its install setting changed"));

        var unused = sandbox.jobs().start(Command.of("sleep 300"));
        here.settings("'network': 'none', 'image': {'install': true}");
        assertThat(sandbox.run("true").notices()).anyMatch(notice -> notice.contains("its shared memory size changed"));
        here.settings("'network': 'none'");
        assertRefused(MikanException.Kind.CONFLICT, () -> sandbox.run("true"), "its install setting changed");
        sandbox.stop();
        assertThat(output(sandbox, CAPABILITIES)).isEqualTo(NONE);
    }

    @Alongside
    void theHostNameResolvesAndHowMikanWasStartedMakesNoDifference() {
        for (String network : List.of("bridge", "none")) {
            here.settings("'network': '" + network + "'");
            assertThat(output(
                            here.sandbox(),
                            "hostname; for name in sandbox localhost; do getent -s files hosts $name | grep -cm 1 .; done;"
                                    + " getent ahosts sandbox >/dev/null"))
                    .isEqualTo("sandbox\n1\n1");
        }
        OddStart.assertMakesNoDifference(
                "image:" + here.image, here.state, here.workspace, Map.of("DOCKER_HOST", here.rig.host()));
    }
}
