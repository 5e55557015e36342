package dev.mikan.internal.guest.credentials;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.vault.TestVaults;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.DockerRig;
import dev.mikan.testing.Program;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The vault from end to end, on a real engine. */
class ContainerCredentialsTest {
    private final DockerRig docker = DockerRig.docker();
    private final List<Runnable> cleanUps = new ArrayList<>();

    @TempDir
    Path directory;

    @AfterEach
    void cleanUp() {
        cleanUps.reversed().forEach(Runnable::run);
    }

    private void settings(String members) {
        PrivateFiles.write(
                directory.resolve("state/settings.json"), ("{\"sandbox\": {" + members + "}}").getBytes(UTF_8));
    }

    private Sandboxes open(String mode) {
        Sandboxes sandboxes = Sandboxes.builder()
                .mode(mode)
                .environment(docker.environment())
                .workspace(directory.resolve("workspace"))
                .stateDirectory(directory.resolve("state"))
                .open();
        cleanUps.add(sandboxes::close);
        return sandboxes;
    }

    private Sandbox managed(String image, String id) {
        Sandbox sandbox = open("image:" + image).conversation(id);
        cleanUps.add(sandbox::purge);
        return sandbox;
    }

    private static String output(Sandbox sandbox, String script) {
        Result result = sandbox.run(script);
        assertThat(result.stderr()).isEmpty();
        assertThat(result.notices()).isEmpty();
        assertThat(result.succeeded()).isTrue();
        return result.stdout();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "1000:1000"})
    void aFileIsAddedRotatedAndDeletedWithNoRestartAndNoCommandCanChangeIt(String user) {
        settings("\"image\": {\"user\": \"" + user + "\"}");
        Sandbox sandbox = managed(docker.busybox(), "D1");
        String sleeper = output(sandbox, "sleep 300 >/dev/null 2>&1 & printf $!");

        sandbox.vault().putFile("key", "one".getBytes(UTF_8), "~/.ssh/id_ed25519");
        assertThat(output(sandbox, "cd ~/.ssh; stat -Lc %a id_ed25519; touch known_hosts; cat id_ed25519"))
                .isEqualTo("400\none");
        assertThat(sandbox.run("cd ~/.ssh; chmod 600 id_ed25519; echo x > id_ed25519")
                        .succeeded())
                .isFalse();
        assertThat(directory.resolve("state/vaults/d1/key")).hasContent("one");

        sandbox.vault().putFile("key", "two".getBytes(UTF_8));
        assertThat(output(sandbox, "cat ~/.ssh/id_ed25519")).isEqualTo("two");
        String copy = output(sandbox, "readlink ~/.ssh/id_ed25519").strip();
        sandbox.vault().removeFile("key");
        assertThat(output(sandbox, "kill -0 " + sleeper + " && test ! -e " + copy + " && ls ~/.ssh"))
                .isEqualTo("known_hosts\n");
    }

    /** The client is this machine's, with its libraries. It reaches sshd through two pipes in its own directory. */
    @ParameterizedTest
    @ValueSource(strings = {"", "1000:1000"})
    void sshFindsAndAcceptsADeliveredKeyAndConfiguration(String user) throws IOException {
        var server = PipedSshd.in(directory);
        settings("\"network\": \"none\", \"image\": {\"user\": \"" + user + "\"}");
        Sandbox sandbox = managed(docker.busybox(), "D1");
        sandbox.vault().putFile(".ssh/id_ed25519", Files.readAllBytes(server.privateKey()));
        String configuration = """
                Host server
                User %s
                BatchMode yes
                StrictHostKeyChecking accept-new
                LogLevel error
                ProxyCommand sh -c 'cat down & exec cat >up'
                """.formatted(System.getProperty("user.name"));
        sandbox.vault().putFile(".ssh/config", configuration.getBytes(UTF_8));
        sandbox.warm();

        String own = directory.resolve("workspace/D1").toString();
        String tools = "cd \"$0\"; mkfifo -m 666 up down; mkdir -m 755 tools; ssh=$(command -v ssh);"
                + " cp $ssh $(ldd $ssh | grep -o '/[^ ]*') tools";
        Program.run(List.of("sh", "-ec", tools, own), Map.of()).orThrow();
        Process sshd = new ProcessBuilder("sh", "-c", "exec " + server.command() + " >down <up")
                .directory(new File(own))
                .redirectError(directory.resolve("sshd.log").toFile())
                .start();
        cleanUps.add(sshd::destroyForcibly);

        String login = "SHELL=/bin/sh tools/ld-*.so.* --library-path tools tools/ssh server echo welcome";
        assertThat(output(sandbox, login)).endsWith("welcome\n");
        assertThat(output(sandbox, "cat ~/.ssh/known_hosts")).contains("ssh-ed25519");
    }

    @Test
    void theOriginalsVaultAndAwkwardValuesArriveByteForByteAndAgainInANewContainer() throws IOException {
        TestVaults.copyOriginalState(directory.resolve("state"));
        Sandbox sandbox = managed(docker.debian(), "D123");
        Map<String, String> awkward = Map.of(
                "PEM",
                "-----BEGIN KEY-----\r\nabc+/==\n-----END KEY-----\n",
                "QUOTED",
                "\"in quotes\"",
                "PADDED",
                "  both ends ");
        sandbox.vault().putEnv(awkward);
        sandbox.vault().putFile("gcloud-adc.json", "adc\n".getBytes(UTF_8), "/etc/google/adc.json");
        for (Map<String, String> variables : List.of(TestVaults.originalVariables(), awkward)) {
            variables.forEach((name, value) -> assertThat(output(sandbox, "printf %s \"${" + name + "?}\""))
                    .isEqualTo(value));
        }
        for (int round = 0; round < 2; round++) {
            assertThat(
                            output(
                                    sandbox,
                                    "cat ~/.ssh/config ~/.config/gws/credentials.json /etc/google/adc.json $GOOGLE_APPLICATION_CREDENTIALS"))
                    .isEqualTo("Host example\n{\"type\":\"authorized_user\"}\nadc\nadc\n");
            sandbox.remove();
        }
    }

    @Test
    void anExistingContainerGetsCopiesOnlyWithProjectFilesAndKeepsItsOwnFiles() {
        String name = "tools-" + Hex.random(4);
        docker.cli(
                "run",
                "-d",
                "--init",
                "--network=none",
                "--name",
                name,
                "-w",
                "/workspace",
                docker.busybox(),
                "sleep",
                "600");
        cleanUps.add(() -> docker.cli("rm", "-f", name));
        Sandboxes sandboxes = open("container:" + name);
        Sandbox first = sandboxes.conversation("D1");
        Sandbox second = sandboxes.conversation("D2");
        output(first, "mkdir -p ~; echo mine > ~/own");
        byte[] largest = new byte[Vault.MAX_FILE_BYTES];
        new Random(1).nextBytes(largest);
        first.vault().putFile("key", largest);
        first.vault().putFile("own", "theirs".getBytes(UTF_8));
        assertThat(first.run("true").notices()).singleElement().asString().contains("sandbox.projectFiles");
        assertThat(output(first, "ls ~")).isEqualTo("own\n");

        settings("\"projectFiles\": true");
        assertThat(first.run("true").notices()).singleElement().asString().contains("'own'", "did not put there");
        assertThat(output(second, "cat ~/own; sha256sum < ~/key")).startsWith("mine\n" + Hex.sha256(largest));
        output(first, "echo overwritten > ~/key");
        assertThat(directory.resolve("state/vaults/container-" + name + "/key")).hasSize(largest.length);

        first.vault().removeFile("key");
        first.vault().removeFile("own");
        assertThat(output(second, "cd; find . ! -type d; cat own")).isEqualTo("./own\nmine\n");
    }
}
