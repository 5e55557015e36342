package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.testing.AptRepository;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class PodWorkplaceTest extends ClusterFixture {
    private static final String SHM_KIBIBYTES = "df -k /dev/shm | awk 'NR == 2 { print $2 }'";

    @Test
    void simplePackagesInstallAndWithInstallSoDoesOneThatAddsAUser() {
        // This image sets no PATH.
        mode = "kubernetes:localhost/debian:1";
        Sandbox sandbox = open().conversation("a");
        assertThat(output(sandbox, "hostname; getent -s files hosts sandbox | grep -c .; echo $USER"))
                .isEqualTo("sandbox\n1\nroot");
        assertThat(sandbox.run(AptRepository.USE + "apt-get update; apt-get install -y greeter; greet")
                        .stdout())
                .endsWith("greetings\n");
        assertThat(sandbox.run("apt-get install -y service").notices())
                .singleElement()
                .asString()
                .contains("sandbox.image.install");

        settings("'image': {'install': true}", "");
        Result installed = sandbox.run(AptRepository.USE + "apt-get update; apt-get install -y service");
        assertThat(installed.succeeded()).as(installed.stderr()).isTrue();
        assertThat(output(sandbox, "grep -E '^(CapEff|NoNewPrivs)' /proc/self/status | cut -f 2"))
                .isEqualTo("00000000000000fb\n1");
        Result slept = sandbox.run(Command.of("runuser -u service sleep 300").withTimeout(Duration.ofSeconds(2)));
        assertThat(slept.outcome()).isInstanceOf(Outcome.TimedOut.class);
        assertThat(sandbox.run("cat /proc/[0-9]*/cmdline | tr '\\0' ' '").stdout())
                .contains("sleep 2000000")
                .doesNotContain("sleep 300");

        var unused = sandbox.jobs().start(Command.of("sleep 300"));
        settings("", "");
        assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), "its install setting changed");
    }

    @Test
    void sharedMemoryFollowsItsSettingAndAPodThatRecordsNoneIsKept() {
        Sandbox sandbox = open().conversation("a");
        assertThat(output(sandbox, "touch /tmp/same; head -c 100000000 /dev/zero >/dev/shm/big; " + SHM_KIBIBYTES))
                .isEqualTo("262144");
        Pod older = rig.admin.resource(pods(sandbox).getFirst()).edit(pod -> {
            pod.getMetadata().getAnnotations().remove("mikan.install");
            pod.getMetadata().getAnnotations().remove("mikan.shm-bytes");
            return pod;
        });
        assertThat(older.getMetadata().getAnnotations()).doesNotContainKeys("mikan.install", "mikan.shm-bytes");
        assertThat(output(open().conversation("a"), "ls /tmp")).isEqualTo("same");

        settings("'image': {'shmSize': '32m'}", "");
        assertThat(output(sandbox, SHM_KIBIBYTES)).isEqualTo("32768");
    }

    @Test
    void aUserThatTheImageLacksGetsANameAndNoCapability() {
        settings("'image': {'user': '4321:4321', 'install': true}", "");
        assertThat(output(open().conversation("a"), "whoami; echo $USER; id -u root; grep CapBnd /proc/self/status"))
                .isEqualTo("mikan\nmikan\n0\nCapBnd:\t0000000000000000");
    }

    @Test
    void aUserThatTheImageHasKeepsItsName() {
        mode = "kubernetes:localhost/debian:1";
        settings("'image': {'user': '33'}", "");
        Sandbox sandbox = open().conversation("a");
        assertThat(output(sandbox, "echo $USER; grep -c ^mikan: /etc/passwd; touch file ~/file"))
                .isEqualTo("www-data\n0");
        assertThat(pods(sandbox).getFirst().getSpec().getInitContainers()).hasSize(1);
    }
}
