package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.Program;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** No test here names a mode: the lists and the bindings are set up before any sandbox exists. */
class EgressCommandTest extends WithMikan {
    private static final String FILTERED = """
            {"network": "filtered", "egress": {"allow": ["github.com"], "deny": ["bad.example.com"]}}""";

    @Test
    void aConversationsListIsAddedToShownAndTakenFrom() throws IOException {
        settings(FILTERED);

        assertThat(mikan.run("egress", "allow", "*.Example.com", "--conversation=D1")
                        .stderr())
                .isEqualTo("mikan: Added *.Example.com to the allowed hosts of 'D1'.\n");
        assertThat(mikan.run("--conversation=D1", "egress", "show").orThrow()).isEqualTo("""
                allowed  github.com       settings
                allowed  *.example.com    this conversation
                denied   bad.example.com  settings""");
        assertThat(mikan.run("egress", "show", "--json").orThrow()).isEqualTo("""
                {"filtered":true,"allow":["github.com"],"added":[],"deny":["bad.example.com"],"blocked":[]}""");

        Program notOwn = mikan.run("egress", "disallow", "github.com", "--conversation=D1");
        assertThat(notOwn.exitCode()).isEqualTo(1);
        assertThat(notOwn.stderr()).contains("not among the allowed hosts").hasLineCount(1);
        mikan.run("egress", "disallow", "*.example.com", "--conversation=D1").orThrow();
        assertThat(mikan.stateDirectory().resolve("audit/audit.jsonl"))
                .content()
                .containsSubsequence("\"via\":\"egress\"", "\"added\":[\"*.example.com\"]", "\"added\":[]");
    }

    @Test
    void aRuleThatWillHaveNoEffectSaysSo() throws IOException {
        assertThat(mikan.run("egress", "allow", "example.com").stderr()).contains("Added", "is not filtered");
        settings(FILTERED);
        assertThat(mikan.run("egress", "allow", "bad.example.com").stderr()).contains("sandbox.egress.deny");
    }

    @Test
    void aSecretIsBoundRotatedListedAndUnbound() throws IOException {
        settings(FILTERED);

        Program bound = mikan.feed("hunter2\n", "vault", "set", "T", "--host", "github.com", "--host=api.github.com");
        assertThat(bound.exitCode()).isZero();
        assertThat(bound.stderr())
                .contains("T is bound to github.com, api.github.com.")
                .containsPattern("warning: .*allow api.github.com")
                .doesNotContain("hunter2");
        assertThat(mikan.feed("T=hunter3", "vault", "import", "-").stderr()).contains("T is bound", "warning:");
        assertThat(mikan.run("vault", "list").orThrow()).isEqualTo("T (bound to github.com, api.github.com)");

        assertThat(mikan.feed("\n", "vault", "set", "T", "--unbind").stderr()).contains("only along with a new value");
        mikan.feed("open", "vault", "set", "T", "--unbind").orThrow();
        assertThat(mikan.stateDirectory().resolve("vaults/default/env")).hasContent("T=open\n");
    }

    @Test
    void aProfilesSecretIsBoundWithNoWordOfAnyConversationsNetwork() {
        assertThat(mikan.feed("hunter2", "vault", "set", "T", "--host=github.com", "--shared=team")
                        .stderr())
                .contains("T is bound")
                .doesNotContain("warning");
        assertThat(mikan.run("vault", "list", "--shared=team", "--json").orThrow())
                .endsWith("\"hosts\":{\"T\":[\"github.com\"]}}");
    }
}
