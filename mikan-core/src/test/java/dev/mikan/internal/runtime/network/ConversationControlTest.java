package dev.mikan.internal.runtime.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.mikan.ConversationId;
import dev.mikan.Event;
import dev.mikan.MikanException;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.store.conversation.BlockedHosts;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.conversation.Conversations;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.internal.store.vault.VaultStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConversationControlTest {
    private static final String SECRET = "Secret0123456789";

    @TempDir
    Path root;

    private final ConcurrentLinkedQueue<Event> events = new ConcurrentLinkedQueue<>();
    private Conversation conversation;
    private StoredVault vault;
    private ConversationControl control;

    @BeforeEach
    void open() throws IOException {
        save("'network': 'filtered', 'egress': {'allow': ['example.com']}");
        var state = StateDirectory.open(root, Optional.empty());
        var settings = new SettingsFile(root, section -> "", events::add);
        var conversations = new Conversations(state, name -> false);
        conversation = conversations.claim(new ConversationId("a"));
        vault = new VaultStore(state, settings::current, conversations, Optional.empty(), events::add).forCommands("a");
        control = new ConversationControl(settings, conversation, vault, InstantSource.system(), events::add);
    }

    private void save(String sandbox) throws IOException {
        Files.writeString(root.resolve("settings.json"), ("{'sandbox': {" + sandbox + "}}").replace('\'', '"'));
    }

    private List<Event.Egress> traffic() {
        control.flush();
        return events.stream()
                .filter(Event.Egress.class::isInstance)
                .map(Event.Egress.class::cast)
                .toList();
    }

    @Test
    void thePolicyFollowsTheVaultAndAllowsNothingWhileTheSettingsAreBadOrSayNone() throws IOException {
        for (String value : List.of(SECRET, "rotated-" + SECRET)) {
            vault.putEnv("TOKEN", value, List.of("example.com"));
            assertThat(control.policy().secretsFor("example.com", 443))
                    .singleElement()
                    .satisfies(secret -> assertThat(secret.value()).isEqualTo(value));
        }
        save("'network': 'filtered', 'egress': {'allow': ['example.com'], 'deny': ['https://example.com']}");
        assertThatThrownBy(control::policy).isInstanceOf(MikanException.class);
        save("'network': 'none', 'egress': {'allow': ['example.com']}");
        assertThat(control.policy()).isEqualTo(EgressPolicy.CLOSED);
    }

    @Test
    void aLimitThatFiltersAnOpenNetworkUnlocksNoSecret() throws IOException {
        vault.putEnv("TOKEN", SECRET, List.of("example.com"));
        conversation.update(facts -> facts.withNetworkLimit(Optional.of(List.of(HostRule.parse("example.com")))));
        assertThat(control.policy().secretsFor("example.com", 443)).hasSize(1);

        save("'network': 'bridge'");
        assertThat(control.policy().allows("example.com", 443)).isTrue();
        assertThat(control.policy().secretsFor("example.com", 443)).isEmpty();
    }

    @Test
    void aRefusalIsStoredWhenItsResultCompletesAndCountedByHost() {
        control.refused("Other.Example", 0, Refusal.NOT_ALLOWED).join();
        control.refused("db.example", 5432, Refusal.DENIED).join();
        control.refused("other.example.", 0, Refusal.NOT_ALLOWED).join();
        assertThat(conversation.blockedHosts().read())
                .extracting(BlockedHosts.Entry::host, BlockedHosts.Entry::port, BlockedHosts.Entry::count)
                .containsExactly(tuple("other.example", 0, 2L), tuple("db.example", 5432, 1L));
        assertThat(NetworkNotices.of(conversation.blockedHosts().read()))
                .satisfiesExactly(
                        first -> assertThat(first).contains("db.example:5432", "sandbox.egress.deny"),
                        second -> assertThat(second).contains("/pi-sandbox allow other.example,"));
    }

    @Test
    void aSecretOrALineBreakInAHostOrPathReachesNoRecord() throws IOException {
        vault.putEnv("TOKEN", SECRET);
        control.refused(SECRET + ".example", 0, Refusal.NOT_ALLOWED).join();
        control.refused("a\tb\nc", 80, Refusal.NOT_ALLOWED).join();
        control.requested("example.com", 80, "GET", "/" + SECRET + "/x", List.of());
        control.requested("example.com", 80, "GET", "/a/" + "x".repeat(1010) + SECRET, List.of());
        assertThat(traffic())
                .extracting(Event.Egress::host, Event.Egress::request)
                .containsExactly(
                        tuple("[masked TOKEN].example", ""),
                        tuple("a b c", ""),
                        tuple("example.com", "GET /[masked TOKEN]/x"),
                        tuple("example.com", "GET /a/..."));
        assertThat(Files.readString(root.resolve("conversations/a/blocked"))).doesNotContainIgnoringCase(SECRET);
        assertThat(NetworkNotices.of(conversation.blockedHosts().read()))
                .hasSize(2)
                .noneMatch(notice -> notice.contains("/pi-sandbox allow"));
    }

    @Test
    void aFloodIsCountedInFullButStoredInPartAndHidesNoUseOfASecret() {
        for (int n = 0; n < 20_000; n++) {
            var unused = control.refused("h" + n + ".example", 0, Refusal.NOT_ALLOWED);
        }
        control.requested("example.com", 443, "DELETE", "/repo", List.of("TOKEN"));
        List<Event.Egress> traffic = traffic();
        assertThat(traffic).hasSizeLessThan(2000);
        assertThat(traffic.stream().mapToLong(Event.Egress::count).sum()).isEqualTo(20_001);
        assertThat(traffic).anyMatch(event -> event.request().equals("DELETE /repo"));
        List<BlockedHosts.Entry> blocked = conversation.blockedHosts().read();
        assertThat(blocked).hasSize(100);
        assertThat(blocked.getFirst().host()).isEqualTo("h19999.example");
        assertThat(NetworkNotices.of(blocked)).hasSize(6).last().asString().contains("95 more");
    }

    @Test
    void inAFloodARequestCountsOnceHoweverManySecretsItHas() {
        for (int n = 0; n < 3000; n++) {
            control.requested("example.com", 443, "GET", "/" + n, n % 2 == 0 ? List.of("A") : List.of("B", "C"));
        }
        List<Event.Egress> traffic = traffic();
        assertThat(traffic.stream().mapToLong(Event.Egress::count).sum()).isEqualTo(3000);
        assertThat(traffic).anyMatch(event -> event.secrets().equals(List.of("A", "B", "C")));
    }

    @Test
    void aTornLineOfTheBlockedListIsSkipped() throws IOException {
        control.refused("a.example", 0, Refusal.NOT_ALLOWED).join();
        Files.writeString(root.resolve("conversations/a/blocked"), "12\t0\t1\tNOT_AL", StandardOpenOption.APPEND);
        control.refused("b.example", 0, Refusal.NOT_ALLOWED).join();
        assertThat(conversation.blockedHosts().read())
                .extracting(BlockedHosts.Entry::host)
                .containsExactly("b.example", "a.example");
    }
}
