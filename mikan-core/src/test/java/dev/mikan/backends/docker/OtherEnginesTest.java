package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Finding;
import dev.mikan.Limits;
import dev.mikan.Usage;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.util.CgroupLimits;
import dev.mikan.internal.util.JsonValue;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What engines and kernels that cannot be had here would report, in the forms that their documentation gives. */
class OtherEnginesTest {
    @Test
    void bothLayoutsOfLimitsAreRead() {
        assertThat(CgroupLimits.parse("max 100000 max\n")).contains(Limits.NONE);
        assertThat(CgroupLimits.parse("-1 100000 9223372036854771712")).contains(Limits.NONE);
        assertThat(CgroupLimits.parse("25000 50000 67108864"))
                .contains(Limits.NONE.withCpus(0.5).withMemoryBytes(64 << 20));
        assertThat(CgroupLimits.parse(CgroupLimits.ENDLESS_QUOTA + " 100000 max"))
                .contains(Limits.NONE);
        assertThat(CgroupLimits.parse("sh: no such file")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"'inactive_file': 1, 'total_inactive_file': 300", "'inactive_file': 300"})
    void usageLeavesOutTheFileCacheInBothLayouts(String cache) throws IOException {
        String sample =
                "{'read': '2026-01-01T10:00:0%d.5+02:00', 'cpu_stats': {'cpu_usage': {'total_usage': %d}}, 'memory_stats': {'usage': 1000, 'stats': {%s}}}";
        assertThat(ContainerLimits.usage(
                        json(sample.formatted(0, 1_000_000_000L, cache)),
                        json(sample.formatted(2, 4_000_000_000L, cache))))
                .contains(new Usage(1.5, 700));
    }

    @Test
    void anEngineWithoutCgroupsIsRefusedWithTheFix() throws IOException {
        EngineInfo info = EngineInfo.of(
                json("{'CgroupDriver': 'none', 'CgroupVersion': '1', 'SecurityOptions': ['name=rootless']}"), false);
        assertThatThrownBy(() -> ContainerLimits.checkEnforced(info, Limits.NONE))
                .hasMessageContainingAll("number of processes", "cgroup v2");
    }

    @Test
    void aControllerThatIsNotDelegatedRefusesOnlyItsOwnLimit() throws IOException {
        JsonValue reply = json(
                "{'CgroupVersion': '2', 'MemoryLimit': true, 'PidsLimit': true, 'SecurityOptions': ['name=rootless']}");
        EngineInfo info = EngineInfo.of(reply, false);
        ContainerLimits.checkEnforced(info, Limits.NONE.withMemoryBytes(1 << 30));
        assertThatThrownBy(() -> ContainerLimits.checkEnforced(info, Limits.NONE.withCpus(1)))
                .hasMessageContainingAll("cannot limit CPU", "Delegate=");
        assertThat(EngineDoctor.limits(info, ImageOptionsTest.DEFAULTS).level()).isEqualTo(Finding.Level.WARNING);
        assertThat(EngineInfo.of(reply, true).limitsCpu()).isTrue();
    }

    @Test
    void podmanGetsAUserModeNetworkOrIsRefused() throws IOException {
        String host =
                "{'security': {'rootless': %s}, 'pasta': {'executable': '/bin/pasta'}, 'slirp4netns': {'executable': '%s'}}";
        assertThat(UserModeNetwork.choose(json(host.formatted(true, "/bin/slirp4netns")), "6.0.1"))
                .isEqualTo("pasta");
        assertThat(UserModeNetwork.choose(json(host.formatted(false, "/bin/slirp4netns")), "5.4.2"))
                .isEqualTo("slirp4netns");
        assertThatThrownBy(() -> UserModeNetwork.choose(json(host.formatted(false, "")), "5.4.2"))
                .hasMessageContainingAll("needs slirp4netns", "sandbox.network");
        assertThatThrownBy(() -> UserModeNetwork.choose(json(host.formatted(false, "/bin/slirp4netns")), "6.0.1"))
                .hasMessageContainingAll("rootless Podman", "filtered")
                .hasMessageNotContaining("slirp4netns");
    }

    @Test
    void onlyOnLinuxDoesDockerDesktopShowTheUsersFilesAsRoots() throws IOException {
        String info = "{'OperatingSystem': '%s', 'KernelVersion': '%s'}";
        JsonValue desktop = json(info.formatted("Docker Desktop", "6.10.14-linuxkit"));
        assertThat(EngineInfo.isLinuxDesktop(desktop, "Linux")).isTrue();
        assertThat(EngineInfo.isLinuxDesktop(desktop, "Mac OS X")).isFalse();
        assertThat(EngineInfo.isLinuxDesktop(
                        json(info.formatted("Docker Desktop", "6.6.87-microsoft-standard-WSL2")), "Linux"))
                .isFalse();
        assertThat(EngineInfo.isLinuxDesktop(json(info.formatted("Debian", "6.12.0")), "Linux"))
                .isFalse();
        assertThat(ContainerUser.HostUser.of(EngineInfo.of(desktop, false)).rootless())
                .isEqualTo(OS.LINUX.isCurrentOs());
    }

    private static JsonValue json(String text) throws IOException {
        return JsonValue.parse(text.replace('\'', '"').getBytes(UTF_8));
    }
}
