package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertLimits;
import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.output;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import java.util.List;

class DockerEngineTest extends EngineCases {
    @Override
    List<String> bridges(String name) {
        return List.of(name);
    }

    @Alongside
    void aLimitThatIsRefusedLeavesBothOldLimits() {
        here.settings("'cpus': 1, 'memory': '256m'");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "head -c 50000000 /dev/zero > /dev/shm/ballast");
        assertRefused(
                MikanException.Kind.UNAVAILABLE, () -> sandbox.setLimits("0.5", "16m"), "end some of its processes");
        assertLimits(sandbox, 1, 256);
    }
}
