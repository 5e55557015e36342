package dev.mikan.backends.cloudflare;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.testing.BridgeRig;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A bridge with only {@code GET /health} and {@code POST /exec}, which runs one call at a time. */
class OriginalBridgeContractTest extends BridgeContract {
    @Override
    protected void configure(Sandboxes.Builder builder) throws IOException {
        builder.mode("cloudflare:original").environment(BridgeRig.require().original());
    }

    @Test
    void itDeclaresThatItCannotStream() {
        assertThat(can(Capability.STREAMING)).isFalse();
        assertRefused(Kind.TOO_LARGE, "256 MiB", () -> sandbox().run("cat /dev/zero"));
    }

    @Test
    void writingToAStreamByItsPathLosesNothing() {
        Result result = sandbox().run("echo a; echo b >/dev/stdout; echo c >&2; echo d >/dev/stderr");
        assertThat(result.stdout()).isEqualTo("a\nb\n");
        assertThat(result.stderr()).isEqualTo("c\nd\n");
    }

    @ParameterizedTest
    @ValueSource(ints = {-35, -34, -33, -1, 0})
    void outputThatEndsAtTheEdgeOfAReplyIsExact(int beyond) {
        int size = (2 << 20) + beyond;
        assertThat(sandbox().run("head -c " + size + " /dev/zero").stdoutBytes())
                .isEqualTo(new byte[size]);
    }

    @Test
    void aCommandSeesNothingOfItsTransportAndLeavesNothingBehind() {
        Sandbox sandbox = sandboxes.conversation(unique());
        output(sandbox, Command.of("cat").withStdin(new byte[3 << 20]));
        Command look = Command.of(
                "/usr/bin/env | /usr/bin/grep -i '^mikan' | /usr/bin/cut -d = -f 1; cd /tmp; /bin/ls -d .mikan-*/*.pipe .mikan-*/script 2>/dev/null | /usr/bin/wc -l");
        assertThat(output(sandbox, look.withEnv("PATH", "/nowhere"))).isEqualTo("MIKAN_COMMAND_ID\n2\n");
    }
}
