package dev.mikan.backends.docker;

import static dev.mikan.backends.docker.Checks.assertRefused;
import static dev.mikan.backends.docker.Checks.output;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.internal.store.state.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;

class UsersTest extends OnEngine {
    private static final String APP_USER =
            "echo app:x:1234:1234::/home/app:/bin/sh >> /etc/passwd; mkdir -p /home/app; echo seed > /home/app/seed";

    /** Writes wherever a command may, and prints its uid, its credential and whether its passwd entry names its home. */
    private static final String WORK =
            "mkdir -p made && for file in made/file ~/file ../events/file ../MEMORY.md; do echo guest >> $file; done;"
                    + " echo $(id -u) $(cat ~/token) $(grep -c \"^[^:]*:[^:]*:$(id -u):.*:$HOME:\" /etc/passwd)";

    @BeforeEach
    void needRoot() {
        assumeTrue(StateDirectory.userId() == 0, "only root can act as other users");
    }

    @Alongside
    void anOrdinaryUsersCommandsRunAsThatUserWhateverTheImagesIs() throws IOException {
        becomeOrdinary();
        assertThat(OtherMikan.runAsOrdinaryUser(here, WORK + "; echo $HOME")).isEqualTo("1000 secret 1\n/root");
        assertHostUserCanEdit();

        here.useImage(APP_USER, "USER app");
        assertThat(OtherMikan.runAsOrdinaryUser(here, WORK + "; echo $HOME; wc -l < ~/file"))
                .isEqualTo("1000 secret 1\n/home/app\n2");
        assertHostUserCanEdit();
    }

    @Alongside
    void anOrdinaryUserCanChooseAnotherUserAndStillEditWhatItWrote() throws IOException {
        here.useImage(APP_USER);
        here.settings("'image': {'user': 'app'}");
        becomeOrdinary();
        assertThat(OtherMikan.runAsOrdinaryUser(here, WORK + "; echo more >> ~/seed; cat ~/seed"))
                .isEqualTo("1234 secret 1\nseed\nmore");
        assertHostUserCanEdit();
    }

    @Alongside
    void rootGivesTheDirectoriesToEachUserInTurnAndFollowsNoLink() throws IOException {
        Path outside = Files.writeString(
                Files.createDirectory(here.root.resolve("outside")).resolve("file"), "host");
        Sandbox sandbox = here.sandbox();
        sandbox.vault().putFile("token", "secret".getBytes(UTF_8));
        assertThat(output(sandbox, WORK)).isEqualTo("0 secret 1");
        output(sandbox, "ln -s " + outside + " to-file; ln -s " + outside.getParent() + " ~/to-directory; mkfifo pipe");

        for (String user : List.of("2000:2000", "3000", "0")) {
            here.settings("'image': {'user': '" + user + "'}");
            assertThat(output(sandbox, WORK)).isEqualTo(user.split(":", 2)[0] + " secret 1");
            assertThat(Files.getAttribute(outside, "unix:uid")).isEqualTo(0);
            assertThat(Files.getAttribute(outside.getParent(), "unix:uid")).isEqualTo(0);
        }
    }

    @Alongside
    void aUserThatTheImageLacksIsRefused() {
        here.settings("'image': {'user': 'nobody-here'}");
        assertRefused(MikanException.Kind.INVALID, here.sandbox()::warm, "'nobody-here'", "sandbox.image.user");
        assertThat(here.containers()).isEmpty();
    }

    private void becomeOrdinary() throws IOException {
        here.sandbox().vault().putFile("token", "secret".getBytes(UTF_8));
        OtherMikan.giveToOrdinaryUser(here);
    }

    private void assertHostUserCanEdit() throws IOException {
        Path made = here.workspace.resolve(here.id).resolve("made");
        OtherMikan.asOrdinaryUser(
                here, List.of("sh", "-ec", "echo host >> \"$0/file\"; touch \"$0/new\"", made.toString()));
        assertThat(made.resolve("file")).content().endsWith("guest\nhost\n");
    }
}
