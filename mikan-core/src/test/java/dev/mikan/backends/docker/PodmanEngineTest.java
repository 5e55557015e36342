package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.CGROUP;
import static dev.mikan.backends.docker.Checks.assertLimits;
import static dev.mikan.backends.docker.Checks.cgroup;
import static dev.mikan.backends.docker.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.testing.DockerRig;
import java.util.List;
import java.util.concurrent.CompletableFuture;

class PodmanEngineTest extends EngineCases {
    @Override
    List<String> bridges(String name) {
        return List.of();
    }

    @Override
    DockerRig rig() {
        return DockerRig.podman();
    }

    @Alongside
    void statusIsTrueWhenMikanWasKilledBeforeItCouldNoteAChangeOfLimits() throws Exception {
        here.settings("'cpus': 0.5, 'memory': '128m', 'boost': {'cpus': 1, 'memory': '256m'}");
        Sandbox sandbox = here.sandbox();
        sandbox.warm();
        try (var relay = new EngineRelay(here)) {
            var builder = new ProcessBuilder(OtherMikan.command(here, 1, "/pi-sandbox boost"));
            builder.environment().putAll(here.environment);
            var mikan = new CompletableFuture<Process>();
            relay.during = call -> {
                if (call.contains("/update")) {
                    mikan.join().destroyForcibly();
                }
            };
            mikan.complete(builder.start());
            assertThat(mikan.join().waitFor()).isEqualTo(137);
            eventually(
                    () -> here.rig.cli("exec", here.name(), "sh", "-c", CGROUP).equals(cgroup(1, 256)));
        }
        assertThat(sandbox.status().limits()).hasToString("1 CPU, 256m memory");
        here.environment.put("DOCKER_HOST", here.rig.host());
        assertLimits(here.sandbox(), 0.5, 128);
    }
}
