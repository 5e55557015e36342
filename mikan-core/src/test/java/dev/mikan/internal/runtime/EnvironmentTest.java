package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Command;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a command's variables come from, and how mikan's own environment bears on them. */
@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
class EnvironmentTest extends ApiFixture {
    private static final String DEBIAN = "image:localhost/debian:1";

    private Sandbox startedWith(String mode, Map<String, String> variables) {
        Sandboxes.Builder builder = builder(mode);
        var environment =
                new HashMap<>(mode.startsWith("image:") ? docker().environment() : Map.of("PATH", "/usr/bin:/bin"));
        environment.putAll(variables);
        return open(builder.environment(environment)).conversation(id);
    }

    @ParameterizedTest
    @ValueSource(strings = {HOST, LOCAL, IMAGE, DEBIAN})
    void aCommandCountsCharactersAndHasMikansTimeZone(String mode) throws IOException {
        settings(mode.equals(HOST) ? "" : "'network': 'none'");

        assertThat(output(startedWith(mode, Map.of("TZ", "JST-9")), "printf 日本 | wc -m; date +%z"))
                .isEqualTo("2\n+0900");
    }

    @ParameterizedTest
    @ValueSource(strings = {LOCAL, IMAGE, DEBIAN})
    void aZoneByNameKeepsItsSummerTimeWhereTheGuestHasNoZoneFiles(String mode) throws IOException {
        settings("'network': 'none'");
        Sandbox sandbox = startedWith(mode, Map.of("TZ", ":America/New_York"));

        assertThat(output(sandbox, "date -d 2026-01-15 +%z; date -d 2026-07-15 +%z"))
                .isEqualTo("-0500\n-0400");
    }

    @Test
    void eachSourceWinsOverTheOneBefore() throws IOException {
        String image = "localhost/" + id + ":1";
        docker().cli("create", "--name", id + "-base", docker().busybox());
        docker().cli("commit", "--change", "ENV EDITOR=image PAGER=image A=image B=image TZ=EST5", id + "-base", image);
        settings("'network': 'none', 'env': {'PAGER': 'settings', 'A': 'settings', 'B': 'settings'}");
        Sandbox sandbox = open("image:" + image).conversation(id);
        try {
            sandbox.vault().putEnv(Map.of("A", "vault", "B", "vault"));
            Command show =
                    Command.of("echo $GIT_PAGER $EDITOR $PAGER $A $B $TZ").withEnv("B", "command");

            assertThat(sandbox.run(show).stdout()).isEqualTo("cat image settings vault command EST5\n");

            settings("'network': 'none', 'env': {'PAGER': 'changed'}");
            String job = sandbox.jobs().start(show).id();
            eventually(() -> sandbox.jobs().get(job).exitCode().isPresent());
            var printed = new ByteArrayOutputStream();
            sandbox.jobs().output(job, 0, printed);
            assertThat(printed.toString(UTF_8)).isEqualTo("cat image changed vault command EST5\n");
        } finally {
            sandbox.purge();
            docker().cli("rmi", image);
        }
    }

    @Test
    void onTheHostTheOperatorsEditorIsNotInheritedAndNpmAndGitKeepTheirSettings() {
        Sandbox sandbox = startedWith(HOST, Map.of("EDITOR", "vim", "GIT_EDITOR", "vim", "LANG", "en_GB.UTF-8"));

        assertThat(output(
                        sandbox,
                        "echo $EDITOR $GIT_EDITOR $LANG $NPM_CONFIG_PREFIX $GIT_CONFIG_PARAMETERS $TAR_OPTIONS"))
                .isEqualTo("true true en_GB.UTF-8");
    }

    @Test
    void aBadVariableOrShellInTheSettingsIsRefusedByName() throws IOException {
        settings("'env': {'NOT A NAME': '1'}");
        assertRefused(Kind.INVALID, () -> open(HOST), "sandbox.env", "CI");

        settings("'shell': 'bash -l'");
        assertRefused(Kind.INVALID, () -> open(HOST), "sandbox.shell", "auto");
    }

    @Test
    void aWorkspaceThatIsDeletedOnTheHostIsMadeAgain() {
        Sandboxes sandboxes = open(HOST);
        Sandbox sandbox = sandboxes.conversation(id);
        output(sandbox, "rm -r \"$PWD\"");

        Result result = sandbox.run("pwd");
        assertThat(result.stdout()).isEqualTo(workspace + "\n");
        assertThat(result.notices()).singleElement().asString().contains("made again");

        output(sandbox, "rm -r \"$PWD\"");
        sandboxes.conversation("other").files().write("note", "kept".getBytes(UTF_8));
        assertThat(workspace.resolve("note")).hasContent("kept");
    }
}
