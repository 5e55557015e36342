package dev.mikan.backends.ssh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandboxes;
import dev.mikan.testing.Program;
import dev.mikan.testing.SshRig;
import dev.mikan.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A home directory whose SSH configuration calls the rig {@code vm}, and reaches it over a {@link Wire}. */
abstract class SshFixture {
    static final Duration PATIENCE = Duration.ofSeconds(90);

    @TempDir
    Path home;

    SshRig rig;
    Wire wire;
    Path ssh;
    final Map<String, String> environment = new HashMap<>();
    final List<Event> events = new CopyOnWriteArrayList<>();
    private final Map<Path, String> changedInVm = new HashMap<>();

    @BeforeEach
    void setUpHome() throws IOException {
        rig = SshRig.require();
        wire = new Wire(rig.port());
        environment.putAll(rig.environment(home));
        ssh = home.resolve(".ssh");
        Files.delete(ssh.resolve("known_hosts"));
        configure("");
    }

    @AfterEach
    void restoreVm() throws IOException {
        for (Map.Entry<Path, String> file : changedInVm.entrySet()) {
            Files.writeString(file.getKey(), file.getValue());
        }
        if (wire != null) {
            wire.close();
        }
    }

    /** These lines come first, so they win. */
    void configure(String lines) throws IOException {
        Files.writeString(ssh.resolve("config"), lines + "\nHost vm\n HostName 127.0.0.1\n Port " + wire.port() + "\n");
    }

    /** Changes a file in the VM's /etc/ssh for this test. */
    void changeInVm(String name, UnaryOperator<String> change) throws IOException {
        Path file = rig.root().resolve("etc/ssh").resolve(name);
        String before = Files.readString(file);
        changedInVm.putIfAbsent(file, before);
        Files.writeString(file, change.apply(before));
    }

    Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .mode("firecracker:vm:" + home)
                .workspace(home.resolve("workspace"))
                .stateDirectory(home.resolve("state"))
                .environment(environment)
                .onEvent(events::add);
    }

    /** Logs in anew, and returns whom as. */
    String logIn() {
        try (Sandboxes sandboxes = builder().open()) {
            return sandboxes.conversation("D1").run("id -un").stdout().strip();
        }
    }

    static String run(String... command) {
        return Program.run(List.of(command), Map.of()).orThrow();
    }

    static AbstractThrowableAssert<?, ?> assertRefused(Kind kind, ThrowingCallable action) {
        return assertThatThrownBy(action)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind));
    }
}
