package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxStatus;
import dev.mikan.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Execution(ExecutionMode.CONCURRENT)
class TemplatesTest extends ApiFixture {
    private static final String SETTINGS = "'env': {'A': 'plain', 'B': 'plain'}, 'timeout': '1m', 'templates': "
            + "{'data': {'env': {'B': 'data'}, 'timeout': '2m', 'idleTimeout': '5h', 'network': 'none'}}";

    @Test
    void aTemplateIsLaidOverTheSettingsForItsConversationAlone() throws IOException {
        settings(SETTINGS);
        Sandboxes sandboxes = open(LOCAL);
        Sandbox data = sandboxes.conversation("data");
        Sandbox plain = sandboxes.conversation("plain");
        String look = "echo $A $B $(readlink /proc/self/ns/net)";
        String before = output(data, look);
        assertThat(state.resolve("format")).hasContent("1\n");

        open(LOCAL).conversation("data").setTemplate("data");
        assertThat(state.resolve("format")).hasContent("2\n");
        assertThat(output(data, look)).startsWith("plain data net:").doesNotContain(before.split(" ", -1)[2]);
        assertThat(output(plain, look)).isEqualTo(before);
        assertThat(data.config().timeout()).isEqualTo(Duration.ofMinutes(2));
        idle();
        assertThat(sandboxes.prune()).containsExactly(plain.id());

        data.unsetTemplate();
        assertThat(output(data, look)).isEqualTo(before);
        data.setTemplate("data");
        data.purge();
        assertThat(data.template()).isEmpty();
    }

    @Test
    void aConversationWhoseTemplateIsGoneRunsNothingAndCanStillBeLookedAfter() throws IOException {
        settings(SETTINGS);
        Sandboxes sandboxes = open(LOCAL);
        Sandbox sandbox = sandboxes.conversation(id);
        sandbox.setTemplate("data");
        sandbox.warm();
        settings("");

        assertRefused(Kind.CONFLICT, () -> sandbox.run("true"), "'data' is gone", "mikan template unset");
        assertRefused(Kind.CONFLICT, () -> sandbox.jobs().start(Command.of("true")), "'data' is gone");
        assertRefused(Kind.CONFLICT, () -> sandbox.files().read("file"), "'data' is gone");
        assertRefused(Kind.CONFLICT, () -> sandbox.snapshots().fork("copy"), "'data' is gone");
        assertThat(builder(LOCAL).diagnose())
                .filteredOn(finding -> finding.level() == Finding.Level.PROBLEM)
                .singleElement()
                .asString()
                .contains(id, "'data'");
        assertThat(sandboxes.list()).extracting(SandboxStatus::state).contains(SandboxStatus.State.RUNNING);
        idle();
        assertThat(sandboxes.prune()).containsExactly(sandbox.id());
        sandbox.unsetTemplate();
        assertThat(output(sandbox, "echo runs")).isEqualTo("runs");
    }

    @Test
    void onlyAnAdministratorChoosesAndOnlyWhatExistsAndCanBeEnforced() throws IOException {
        settings(SETTINGS);
        Sandbox sandbox = open(LOCAL).conversation(id);
        assertThat(say(sandbox, "template data", false)).startsWith("Only an administrator");
        assertThat(say(sandbox, "template Data", true)).contains("no template 'Data'", "Choose one of data");
        assertRefused(
                Kind.UNSUPPORTED,
                () -> open(HOST).conversation(id).setTemplate("data"),
                "sandbox.templates.data.network");
        assertThat(sandbox.template()).isEmpty();
        assertThat(say(sandbox, "template data", true)).startsWith("The template is data");
        assertThat(say(sandbox, "", false)).contains("\nTemplate: data\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'t': {'maxRunning': 3}}                        | sandbox.templates.t.maxRunning is about the whole installation
            {'t': {'templates': {}}}                        | sandbox.templates.t.templates is about the whole installation
            {'t': {'subnetPool': '10.0.0.0/16'}}            | subnetPool is about the whole installation
            {'t': {'memory': 'lots'}}                       | sandbox.templates.t.memory
            {'t': {'image': {'name': 'two words'}}}         | sandbox.templates.t.image.name
            {'a b': {}}                                     | has the name 'a b'
            {'t': 3}                                        | sandbox.templates.t must be an object
            """)
    void aBadTemplateIsRefusedByName(String templates, String words) throws IOException {
        settings("'templates': " + templates);
        assertRefused(Kind.INVALID, () -> open(HOST), words);
    }

    @Test
    void aMisspeltKeyIsNamed() throws IOException {
        settings("'templates': {'t': {'netwrok': 'none'}}");
        open(HOST);
        assertThat(warnings()).singleElement().asString().contains("sandbox.templates.t.netwrok");
    }

    private static String say(Sandbox sandbox, String words, boolean admin) {
        return sandbox.chat(new ChatMessage("/pi-sandbox " + words, false, admin))
                .orElseThrow();
    }
}
