package dev.mikan.internal.store.conversation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.ConversationId;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConversationsTest {
    @TempDir
    Path root;

    private Conversation claim(String id) {
        return new Conversations(StateDirectory.open(root, Optional.empty()), name -> name.startsWith("container-"))
                .claim(new ConversationId(id));
    }

    @ParameterizedTest
    @CsvSource({
        "D123,d123,D123",
        "-100123,100123,-100123",
        "room:1,room-1,room-1",
        "a_b.c,a-b-c,a_b.c",
        ".hidden,hidden,hidden"
    })
    void theFirstIdOwnsItsPlainKey(String id, String key, String directory) {
        assertThat(claim(id).key()).isEqualTo(key);
        assertThat(claim(id).placement().directoryName()).isEqualTo(directory);
    }

    @ParameterizedTest
    @CsvSource({
        "d1,d1",
        "shared,shared",
        "Skills,skills",
        "events,events",
        "MEMORY.md,memory-md",
        "container-x,container-x",
        "蜜柑,id"
    })
    void aTakenReservedOrEmptyKeyGetsAHash(String id, String slug) {
        claim("D1");
        assertThat(claim(id).key())
                .matches(slug + "--[0-9a-f]{16}")
                .isEqualTo(claim(id).placement().directoryName());
    }

    @Test
    void anIdThatSpellsAnothersKeyDoesNotGetItsDirectory() {
        String victim = claim("蜜柑").key();
        assertThat(claim(victim.toUpperCase(Locale.ROOT)).placement().directoryName())
                .isNotEqualToIgnoringCase(victim);
    }

    @Test
    void aLookDoesNotClaimAKey() {
        new Conversations(StateDirectory.open(root, Optional.empty()), name -> name.startsWith("container-"))
                .preview(new ConversationId("d123"));
        assertThat(root).isEmptyDirectory();
        assertThat(claim("D123").key()).isEqualTo("d123");
    }

    @Test
    void anOldVaultUnderAKeyThatIsTooLongHereGoesToItsConversation() throws IOException {
        String id = "x".repeat(60);
        Files.writeString(Files.createDirectories(root.resolve("vaults/" + id)).resolve("env"), "A=1\n");
        assertThat(root.resolve("vaults").resolve(claim(id).key()).resolve("env"))
                .hasContent("A=1\n");
    }

    @Test
    void idsThatRaceForOneKeyEachGetTheirOwn() {
        List<String> ids = List.of("a-b", "a_b", "a.b", "A-B", "a b", "a:b");
        assertThat(ids.parallelStream().map(id -> claim(id).key()).toList())
                .doesNotHaveDuplicates()
                .containsOnlyOnce("a-b");
    }

    @Provide
    Arbitrary<Set<String>> similarIds() {
        return Arbitraries.of("a", "A", "-", "_", ".", " ", "=", "蜜", "K", "k", "shared", "x".repeat(24))
                .list()
                .ofMinSize(1)
                .ofMaxSize(4)
                .map(pieces -> String.join("", pieces))
                .filter(id -> !id.equals(".") && !id.equals(".."))
                .set()
                .ofMaxSize(20);
    }

    @Property(seed = "1", tries = 30)
    void differentIdsNeverShareAKeyOrADirectoryWhateverTheCase(@ForAll("similarIds") Set<String> ids)
            throws IOException {
        root = Files.createTempDirectory("keys");
        try {
            List<Conversation> all = ids.stream().map(this::claim).toList();
            assertThat(all)
                    .extracting(Conversation::key)
                    .doesNotHaveDuplicates()
                    .allMatch(key -> key.matches("[a-z0-9]([a-z0-9-]{0,46}[a-z0-9])?"));
            assertThat(all)
                    .extracting(one -> one.placement().directoryName().toLowerCase(Locale.ROOT))
                    .doesNotHaveDuplicates();
            assertThat(all).allMatch(one -> claim(one.id().value()).key().equals(one.key()));
        } finally {
            PrivateFiles.delete(root);
        }
    }
}
