package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.inParallel;
import static dev.mikan.backends.docker.Checks.output;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Event;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;

class PullTest extends OnEngine {
    private Path config;

    @BeforeEach
    void useOwnConfig() {
        config = here.root.resolve("docker");
        here.environment.put("DOCKER_CONFIG", config.toString());
    }

    @Alongside
    void aMissingImageIsPulledOnceWithProgress() {
        publish(here.rig.registry());
        Sandboxes sandboxes = here.open();
        inParallel(
                List.of("a", "b"),
                name -> assertThat(output(sandboxes.conversation(here.id + name), "wc -c < /payload"))
                        .isEqualTo("2000000"));

        assertThat(here.events)
                .filteredOn(Event.Progress.class::isInstance)
                .map(event -> ((Event.Progress) event).message())
                .containsOnlyOnce("Pulling " + here.image)
                .anyMatch(message -> message.matches("Pulling .*: [0-9.]+ of [0-9.]+ MB, .*"))
                .endsWith("Pulled " + here.image);
    }

    @Alongside
    void aPrivateImageIsPulledWithTheUsersLoginAndNotWithout() throws IOException {
        String registry = here.rig.privateRegistry();
        storeLogin(registry, here.rig.registryPassword());
        publish(registry);

        writeConfig("{}");
        assertRefused(Kind.UNAVAILABLE, here.sandbox()::warm, here.image, "docker login " + registry);
        storeLogin(registry, "wrong-password");
        assertThatThrownBy(here.sandbox()::warm)
                .hasMessageContaining("docker login")
                .hasMessageNotContaining("wrong-password");
        assertThat(here.containers()).isEmpty();

        storeLogin(registry, here.rig.registryPassword());
        Sandbox sandbox = here.sandbox();
        output(sandbox, "test -s /payload");
        sandbox.remove();
        here.rig.cli("rmi", here.image);

        Path helper = Files.writeString(
                config.resolve("docker-credential-test"),
                "#!/bin/sh\n[ \"$1 $(cat)\" = 'get " + registry + "' ] && echo '{\"Username\": \""
                        + DockerRig.REGISTRY_USER + "\", \"Secret\": \"" + here.rig.registryPassword() + "\"}'\n");
        assertThat(helper.toFile().setExecutable(true)).isTrue();
        here.environment.merge("PATH", ":" + config, String::concat);
        writeConfig("{\"credHelpers\": {\"" + registry + "\": \"test\"}}");
        output(here.sandbox(), "test -s /payload");
        assertThat(here.events.toString()).doesNotContain(here.rig.registryPassword());
    }

    @Alongside
    void anImageThatDoesNotExistIsOneClearLineAndLeavesTheOldContainer() {
        here.sandbox().warm();
        Container before = here.container();
        String working = "image:" + here.image;
        here.image = here.rig.registry() + "/" + here.id + ":missing";

        assertRefused(
                Kind.UNAVAILABLE, here.sandbox()::warm, "Could not pull the image " + here.image, "Check its name");
        assertThat(here.container()).isEqualTo(before);
        assertThat(here.builder().diagnose())
                .anyMatch(finding -> finding.detail().contains("docker pull " + here.image));
        try (Sandboxes recalled = Sandboxes.builder()
                .stateDirectory(here.state)
                .environment(here.environment)
                .recallLastUse()
                .open()) {
            assertThat(recalled.mode()).isEqualTo(working);
        }
    }

    @Alongside
    void anImageThatCannotBeHadLeavesNothingOnDisk() {
        here.image = here.rig.registry() + "/" + here.id + ":missing";
        PrivateFiles.delete(here.state);

        assertRefused(Kind.UNAVAILABLE, () -> here.sandbox().run("true"), "Could not pull the image " + here.image);
        assertThat(here.state).doesNotExist();
        assertThat(here.workspace).doesNotExist();
    }

    /** Leaves an image with a layer of its own in the registry, and only there. */
    private void publish(String registry) {
        here.image = here.makeImage(registry + "/" + here.id + ":1", "head -c 2000000 /dev/urandom > /payload");
        here.afterwards("rmi", "-f", here.image);
        Program.run(here.rig.cliCommand("push", here.image), here.environment).orThrow();
        here.rig.cli("rmi", here.image);
    }

    private void storeLogin(String registry, String password) {
        String pair = Base64.getEncoder().encodeToString((DockerRig.REGISTRY_USER + ":" + password).getBytes(UTF_8));
        writeConfig("{\"auths\": {\"" + registry + "\": {\"auth\": \"" + pair + "\"}}}");
    }

    private void writeConfig(String json) {
        PrivateFiles.write(config.resolve("config.json"), json.getBytes(UTF_8));
    }
}
