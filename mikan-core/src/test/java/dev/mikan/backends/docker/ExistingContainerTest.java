package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.output;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.Previews;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.net.URI;
import java.time.Duration;
import java.util.stream.Stream;

class ExistingContainerTest extends OnEngine {
    @Alongside
    void aMissingContainerIsExplainedAndNothingIsMade() {
        assertRefused(Kind.NOT_FOUND, () -> open(here.id), "no container '" + here.id + "'", "docker run -d");
        assertThat(here.state).isEmptyDirectory();
    }

    @Alongside
    void aShortNameNeverPicksAContainerWhoseIdBeginsWithIt() {
        String id = create("true");
        assertRefused(Kind.NOT_FOUND, () -> open(id.substring(0, 6)), "no container");
        assertThat(open(id.substring(0, 12)).mode()).startsWith("container:");
    }

    @Alongside
    void aStoppedContainerIsStartedAndOneThatWasMadeAnewIsFound() {
        String first = create("sleep", "600");
        Sandbox sandbox = open(here.id).conversation("D1");
        assertThat(first).startsWith(output(sandbox, "hostname"));
        here.rig.cli("rm", "-f", here.id);
        assertRefused(Kind.NOT_FOUND, () -> sandbox.run("true"), "no container");

        assertThat(create("sleep", "600")).startsWith(output(sandbox, "hostname"));
        assertThat(here.builder().mode("container:" + here.id).diagnose())
                .allMatch(finding -> finding.level() == Finding.Level.OK);
    }

    @Alongside
    void aPreviewDoesNotStartAStoppedContainer() {
        create("sleep", "600");
        try (Sandboxes sandboxes = here.builder()
                .mode("container:" + here.id)
                .previewLinks(secret -> URI.create("http://" + secret + "/"))
                .open()) {
            URI link = sandboxes
                    .conversation("D1")
                    .previews()
                    .create(80, Duration.ofHours(1))
                    .url()
                    .orElseThrow();
            assertRefused(
                    Kind.NOT_FOUND, sandboxes.findPreview(link.getAuthority()).orElseThrow()::connect, "is stopped");
            assertThat(here.rig.cli("inspect", "-f", "{{.State.Running}}", here.id))
                    .contains("false");
        }
    }

    @Alongside
    void onlyTheOperatorMakesAPreviewOfAContainerOnTheHostsNetwork() {
        here.afterwards("rm", "-f", here.id);
        here.rig.cli("create", "--network=host", "--name", here.id, here.image, "true");
        Previews previews = here.open(here.builder()
                        .mode("container:" + here.id)
                        .previewLinks(secret -> URI.create("http://" + secret + "/")))
                .conversation("D1")
                .previews();
        assertRefused(Kind.DENIED, () -> previews.create(80, Duration.ofHours(1)), "only the operator");
        assertThat(previews.createAsOperator(80, Duration.ofHours(1)).url()).isPresent();
    }

    @Alongside
    void aContainerWhoseMainProcessCannotStartIsExplained() {
        here.afterwards("rm", "-f", here.id);
        here.rig.cli("create", "--network=none", "--name", here.id, here.image, "no-such-program");
        assertRefused(
                Kind.UNAVAILABLE,
                () -> open(here.id).conversation("D1").run("true"),
                "Could not start the container " + here.id,
                "no-such-program");
    }

    @Alongside
    void aFileThatIsWrittenInPlaceStaysWholeWhenItsDiskIsFull() {
        here.afterwards("rm", "-f", here.id);
        here.rig.cli(("run -d --init --network=none --cap-drop=ALL --tmpfs /workspace:size=64k --name " + here.id + " "
                        + here.image + " sleep 600")
                .split(" ", -1));
        Sandbox sandbox = open(here.id).conversation("D1");
        output(sandbox, "mkdir closed; echo old > closed/file; chmod 555 closed");

        assertRefused(Kind.UNAVAILABLE, () -> sandbox.files().write("closed/file", new byte[200_000]), "No space");
        assertThat(output(sandbox, "cat closed/file; find /tmp -name '.mikan-tmp-*'"))
                .isEqualTo("old");
        sandbox.files().write("closed/file", new byte[] {'n', 'e', 'w'});
        assertThat(output(sandbox, "cat closed/file; find /tmp -name '.mikan-tmp-*'"))
                .isEqualTo("new");
    }

    private String create(String... command) {
        here.afterwards("rm", "-f", here.id);
        return here.rig.cli(Stream.concat(
                        Stream.of(
                                "create",
                                "--init",
                                "--network=none",
                                "--name",
                                here.id,
                                "--tmpfs",
                                "/workspace",
                                here.image),
                        Stream.of(command))
                .toArray(String[]::new));
    }

    private Sandboxes open(String name) {
        return here.open(here.builder().mode("container:" + name));
    }
}
