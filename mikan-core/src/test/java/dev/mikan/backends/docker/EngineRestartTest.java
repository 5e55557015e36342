package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertLimits;
import static dev.mikan.backends.docker.Checks.occupy;
import static dev.mikan.backends.docker.Checks.output;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Execution;
import dev.mikan.Outcome;
import dev.mikan.Sandbox;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("it stops every container on the engine")
class EngineRestartTest extends OnEngine {
    @Test
    void afterTheEngineRestartsTheNextCommandWorksAndTheBoostIsOver() {
        here.settings("'cpus': 0.5, 'memory': '128m', 'boost': {'memory': '256m'}");
        Sandbox sandbox = here.sandbox();
        output(sandbox, "echo kept > /tmp/file");
        sandbox.boost();
        Execution running = occupy(sandbox);

        here.rig.restart();

        assertThat(running.await().outcome()).isInstanceOf(Outcome.Lost.class);
        assertThat(output(sandbox, "cat /tmp/file")).isEqualTo("kept");
        assertLimits(sandbox, 0.5, 128);
    }
}
