package dev.mikan.backends.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Event;
import dev.mikan.Limits;
import dev.mikan.MikanException.Kind;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;

class PodLimitsTest extends ClusterFixture {
    private static final String LIMITS =
            "cd /sys/fs/cgroup; if [ -e memory.max ]; then echo $(cut -d ' ' -f 1 cpu.max) $(cat memory.max);"
                    + " else echo $(cat cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes); fi";

    @Test
    void aBoostReachesTheCgroupSurvivesARestartOfMikanAndEndsWithThePod() {
        settings("'cpus': 0.25, 'memory': '128m', 'boost': {'cpus': 1, 'memory': '512m'}", "");
        Sandboxes first = open();
        assertThat(output(first.conversation("a"), "touch /tmp/same; " + LIMITS))
                .isEqualTo("25000 " + (128 << 20));
        assertThat(first.conversation("a").boost().boosted()).isTrue();
        first.close();

        Sandbox sandbox = open().conversation("a");
        assertThat(output(sandbox, "test -e /tmp/same && " + LIMITS)).isEqualTo("100000 " + (512 << 20));
        assertThat(sandbox.status().boosted()).isTrue();
        assertThat(sandbox.status().limits()).isEqualTo(Limits.NONE.withCpus(1).withMemoryBytes(512 << 20));
        assertThat(sandbox.usage().orElseThrow().memoryBytes()).isBetween(1L, 512L << 20);
        sandbox.stop();
        assertThat(output(sandbox, LIMITS)).isEqualTo("25000 " + (128 << 20));
        assertThat(sandbox.status().boosted()).isFalse();
    }

    @Test
    void changedSettingsAreAppliedInPlaceAndTheMemoryLimitKills() {
        Sandbox sandbox = open().conversation("a");
        output(sandbox, "touch /tmp/same");
        settings("'cpus': 0.5, 'memory': '64m'", "");
        assertThat(output(sandbox, LIMITS)).isEqualTo("50000 " + (64 << 20));

        settings("", "");
        assertThat(output(sandbox, "test -e /tmp/same && head -c 100000000 /dev/zero | tail -n 1 | wc -c"))
                .isEqualTo("100000000");
        assertThat(sandbox.status().limits()).isEqualTo(Limits.NONE);

        // The kubelet judges by its last sample, which may be from while the 100 MB were in use.
        Awaitility.await()
                .atMost(Duration.ofMinutes(2))
                .pollInSameThread()
                .ignoreExceptionsMatching(e -> String.valueOf(e.getMessage()).contains("below current usage"))
                .untilAsserted(() -> sandbox.setLimits(null, "64m"));
        assertThat(sandbox.run("tail /dev/zero").outcome()).isEqualTo(new Outcome.OutOfMemory());
        assertThat(output(sandbox, "echo next")).isEqualTo("next");
    }

    @Test
    void aResizeThatCannotBeHadNowIsReportedAsWhatItIsAndTakenBack() {
        settings("'memory': '128m', 'max': {'memory': '9000g'}", "");
        Sandboxes sandboxes = open();
        Sandbox sandbox = sandboxes.conversation("a");
        assertRefused(Kind.INVALID, () -> sandbox.setLimits(null, "9000g"), "is infeasible", "memory");

        // A request for all of the node would fit, if no other pod were there.
        sandboxes.conversation("b").warm();
        long node = rig.admin
                .nodes()
                .withName("node1")
                .get()
                .getStatus()
                .getAllocatable()
                .get("memory")
                .getNumericalAmount()
                .longValue();
        assertRefused(Kind.BUSY, () -> sandbox.setLimits(null, String.valueOf(4 * node)), "is deferred", "memory");

        assertThat(PodResources.limits(Pods.container(pods(sandbox).getFirst()).getResources())
                        .memoryBytes())
                .hasValue(128 << 20);
        assertThat(output(sandbox, LIMITS)).endsWith(" " + (128 << 20));
        assertThat(sandbox.setLimits(null, "256m").limits().memoryBytes()).hasValue(256 << 20);
    }

    @Test
    void aNamespacesDefaultLimitsStayAndAreReported() throws IOException {
        useOwnNamespace(role -> role);
        rig.create(
                namespace,
                "{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, default: {cpu: 500m, memory: 200Mi}, max: {memory: 400Mi}}]}}");
        output(open().conversation("a"), "true");
        Sandbox sandbox = open().conversation("a");
        assertThat(output(sandbox, LIMITS)).isEqualTo("50000 " + (200 << 20));
        assertThat(events).noneMatch(Event.LimitsChanged.class::isInstance);
        assertThat(sandbox.setLimits(null, "300m").limits())
                .isEqualTo(Limits.NONE.withCpus(0.5).withMemoryBytes(300 << 20));
        assertRefused(Kind.INVALID, () -> sandbox.setLimits(null, "500m"), "maximum memory usage", "Ask for less");
    }
}
