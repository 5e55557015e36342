package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.contract.SandboxContract;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** The contract for {@code image:}, on one engine and image. */
abstract class ImageContract extends SandboxContract {
    abstract DockerRig rig();

    abstract String image();

    @Override
    protected void configure(Sandboxes.Builder builder) {
        builder.mode("image:" + image()).environment(rig().environment());
    }

    @Override
    protected boolean savesTheSystem() {
        return true;
    }

    @Override
    protected boolean isKilledAt(String step) {
        return step.equals("Swapping the home");
    }

    @Override
    protected void assertSystemsLack(Sandbox sandbox, String text) throws IOException {
        var command = new ArrayList<>(List.of("sh", "-c", "\"$@\" | grep -ao -e " + text + " -e mikan-prepared", "sh"));
        command.addAll(rig().cliCommand(
                        "save",
                        repository(sandbox.key()) + ":" + tags(sandbox.key()).getFirst()));
        assertThat(tags(sandbox.key())).hasSize(3).allSatisfy(tag -> {
            command.set(command.size() - 1, repository(sandbox.key()) + ":" + tag);
            assertThat(Program.run(command, rig().environment()).stdout())
                    .contains("mikan-prepared")
                    .doesNotContain(text);
        });
    }

    @Override
    protected void assertNothingIsLeftOf(String key) throws IOException {
        assertThat(tags(key)).isEmpty();
        assertThat(rig().cli("images", "-aq", "-f", "label=" + Labels.SNAPSHOT_OF + "=" + repository(key)))
                .isEmpty();
        assertThat(rig().cli("ps", "-aq", "-f", "label=" + Labels.KEY + "=" + key))
                .isEmpty();
    }

    private String repository(String key) throws IOException {
        return "localhost/mikan-snapshot-"
                + Files.readString(state.resolve("instance")).strip() + "-" + key;
    }

    private List<String> tags(String key) throws IOException {
        String prefix = repository(key) + ":";
        return rig().cli("images", "--format", "{{.Repository}}:{{.Tag}}")
                .lines()
                .filter(name -> name.startsWith(prefix))
                .map(name -> name.substring(prefix.length()))
                .toList();
    }

    @Override
    protected void killSandbox(Sandbox sandbox) throws IOException {
        String instance = Files.readString(state.resolve("instance")).strip();
        rig().cli(
                        "kill",
                        rig().cli(
                                        "ps",
                                        "-q",
                                        "-f",
                                        "label=dev.mikan.instance=" + instance,
                                        "-f",
                                        "label=dev.mikan.key=" + sandbox.key()));
    }
}
