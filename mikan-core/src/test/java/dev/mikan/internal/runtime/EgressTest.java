package dev.mikan.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ChatMessage;
import dev.mikan.Egress;
import dev.mikan.Event;
import dev.mikan.Finding;
import dev.mikan.MikanException.Kind;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The lists, and what happens with no gateway. This module has none on its class path. */
class EgressTest extends ApiFixture {
    private static final String FILTERED =
            "'network': 'filtered', 'egress': {'allow': ['*.example.com'], 'deny': ['bad.example.com']}";

    @Test
    void aConversationsHostsCountBesideTheSettingsForItAloneAndLast() throws IOException {
        settings(FILTERED);
        Egress egress = open(LOCAL).conversation("a").egress();
        egress.allow(" GitHub.com. ");
        egress.allow("github.com");
        egress.allow("bad.example.com");

        Egress later = open(LOCAL).conversation("a").egress();
        assertThat(later.isFiltered()).isTrue();
        assertThat(later.allowed()).containsExactly("*.example.com", "github.com", "bad.example.com");
        assertThat(later.denied()).containsExactly("bad.example.com");
        assertThat(List.of("github.com", "github.com:80", "a.example.com")).allMatch(later::allows);
        assertThat(List.of("github.com:22", "example.com", "bad.example.com")).noneMatch(later::allows);
        assertThat(open(LOCAL).conversation("b").egress().allows("github.com")).isFalse();

        assertThat(later.disallow("GITHUB.COM")).isTrue();
        assertThat(later.disallow("*.example.com")).isFalse();
        assertThat(egress.added()).containsExactly("bad.example.com");
        assertThat(events.stream().filter(Event.EgressChanged.class::isInstance))
                .hasSize(3);
    }

    @Test
    void aListIsReplacedWholeOrNotAtAll() {
        Egress egress = open(LOCAL).conversation("a").egress();
        egress.setAdded(List.of("example.com"));
        assertRefused(
                Kind.INVALID, () -> egress.setAdded(List.of("github.com", "https://example.com/")), "is not a host");
        List<String> many =
                IntStream.rangeClosed(0, 1000).mapToObj(n -> "h" + n + ".test").toList();
        assertRefused(Kind.TOO_LARGE, () -> egress.setAdded(many), "at most 1000");
        assertThat(egress.added()).containsExactly("example.com");
    }

    @Test
    void lookingClaimsNoKeyAndAPurgeEmptiesTheList() {
        Sandbox sandbox = open(LOCAL).conversation("a");
        assertThat(sandbox.egress().allowed()).isEmpty();
        assertThat(sandbox.egress().blocked()).isEmpty();
        assertThat(sandbox.egress().disallow("example.com")).isFalse();
        assertThat(state.resolve("conversations")).doesNotExist();

        sandbox.egress().allow("example.com");
        sandbox.purge();
        assertThat(sandbox.egress().added()).isEmpty();
    }

    @Test
    void aDamagedListIsNamedByDoctorAndCanBeSetAnew() throws IOException {
        Egress egress = open(LOCAL).conversation("a").egress();
        egress.allow("example.com");
        Files.writeString(state.resolve("conversations/a/allow"), "exa mple\n");
        assertRefused(Kind.STORAGE, egress::allowed, "allow is damaged");
        assertThat(builder(LOCAL).diagnose()).extracting(Finding::detail).anyMatch(text -> text.contains("damaged"));
        egress.setAdded(List.of("github.com"));
        assertThat(egress.added()).containsExactly("github.com");
    }

    @Test
    void bindingSaysWhatKeepsASecretFromWorking() throws IOException {
        Egress egress = open(LOCAL).conversation("a").egress();
        assertThat(egress.bindingNotices(List.of("github.com")))
                .singleElement()
                .asString()
                .contains("not filtered");
        settings(FILTERED);
        assertThat(egress.bindingNotices(List.of("a.example.com", "*.b.example.com")))
                .isEmpty();
        assertThat(egress.bindingNotices(List.of("github.com", "bad.example.com")))
                .satisfiesExactly(
                        first -> assertThat(first).contains("/pi-sandbox allow github.com"),
                        second -> assertThat(second).contains("sandbox.egress.deny"));
    }

    @Test
    void withNoGatewayAFilteredCommandIsRefusedAndDoctorSaysWhy() throws IOException {
        settings(FILTERED);
        assertRefused(Kind.UNSUPPORTED, () -> open(LOCAL).conversation("a").run("true"), "dev.mikan:mikan-gateway");
        assertThat(builder(LOCAL).diagnose())
                .extracting(Finding::detail)
                .anyMatch(text -> text.contains("dev.mikan:mikan-gateway"));
    }

    @Test
    void aWithheldSecretIsAnnouncedOnceAndWheneverACommandUsesIt() {
        Sandbox sandbox = open(LOCAL).conversation("a");
        sandbox.vault().putEnv("GH_TOKEN", "a-secret-value", List.of("github.com"));
        assertThat(sandbox.run("true").notices()).singleElement().asString().contains("GH_TOKEN", "withheld");
        assertThat(sandbox.run("true").notices()).isEmpty();
        Result used = sandbox.run("echo ${GH_TOKEN-unset}");
        assertThat(used.stdout()).isEqualTo("unset\n");
        assertThat(used.notices()).hasSize(1);
    }

    @Test
    void doctorNamesAVaultThatTheGatewayCannotReadAndADamagedBinding() throws IOException {
        for (String id : List.of("a", "b")) {
            open(LOCAL).conversation(id).vault().putEnv("TOKEN", "a-secret-value", List.of("github.com"));
        }
        Files.write(state.resolve("vaults/a/env"), new byte[] {'A', '=', (byte) 0xff, '\n'});
        Files.writeString(state.resolve("vaults/b/env"), "#mikan-bound TOKEN github.com\n");
        assertThat(builder(LOCAL).diagnose())
                .extracting(Finding::detail)
                .anyMatch(text -> text.contains("vaults/a/env"))
                .anyMatch(text -> text.contains("TOKEN is withheld"));
    }

    @Test
    void theChatIsShownOnlyNamesOfWhatACommandAskedFor() throws IOException {
        settings(FILTERED);
        Sandbox sandbox = open(LOCAL).conversation("a");
        sandbox.egress().allow("github.com");
        Files.writeString(
                state.resolve("conversations/a/blocked"),
                Stream.of("<!channel>", "http://2130706433/data", "other.example")
                        .map(host -> "1\t0\t1\tNOT_ALLOWED\t0\t" + host + "\n")
                        .collect(Collectors.joining()));
        assertThat(sandbox.chat(new ChatMessage("/pi-sandbox", false, false)).orElseThrow())
                .endsWith("Refused lately: other[.]example");
    }
}
