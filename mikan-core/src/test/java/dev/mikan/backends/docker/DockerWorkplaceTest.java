package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

class DockerWorkplaceTest extends WorkplaceCases {
    @Alongside
    void anOrdinaryUserCanPurgeWhatRootGaveToOtherUsersAndNoLinkIsFollowed() throws IOException {
        here.settings("'network': 'none', 'image': {'install': true, 'user': '0'}");
        OtherMikan.giveToOrdinaryUser(here);
        assertThat(OtherMikan.runAsOrdinaryUser(here, """
                mkdir -m 700 data ~/data && touch data/file ~/data/file ../skills/shared &&
                    ln -s ../skills/shared link && chown -hR 4321:4321 . ~ ../skills/shared && echo given
                """)).isEqualTo("given");

        OtherMikan.runAsOrdinaryUser(here, Purge.class, "");
        assertThat(here.workspace.resolve(here.id)).doesNotExist();
        assertThat(here.state.resolve("homes")).isEmptyDirectory();
        assertThat(Files.getAttribute(here.workspace.resolve("skills/shared"), "unix:uid"))
                .isEqualTo(4321);
        assertThat(here.containers()).isEmpty();
    }

    static final class Purge {
        private Purge() {}

        /** Takes the arguments of {@link OtherMikan}. */
        public static void main(String[] arguments) {
            try (Sandboxes sandboxes = Sandboxes.builder()
                    .stateDirectory(Path.of(arguments[0]))
                    .workspace(Path.of(arguments[1]))
                    .mode(arguments[2])
                    .open()) {
                sandboxes.conversation(arguments[3]).purge();
            }
        }
    }
}
