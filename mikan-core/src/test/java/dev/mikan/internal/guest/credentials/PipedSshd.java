package dev.mikan.internal.guest.credentials;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A real sshd for one login over its stdin and stdout, with no port.
 *
 * @param command the shell string that runs it
 * @param privateKey the one key that it accepts
 */
record PipedSshd(String command, Path privateKey) {
    static PipedSshd in(Path directory) throws IOException {
        assumeTrue(Files.isExecutable(Path.of("/usr/sbin/sshd")), "sshd is not installed (Debian: openssh-server)");
        for (String key : List.of("id", "host")) {
            Program.run(List.of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory + "/" + key), Map.of())
                    .orThrow();
        }
        Files.writeString(
                directory.resolve("sshd_config"),
                "HostKey %1$s/host\nAuthorizedKeysFile %1$s/id.pub\nStrictModes no\n".formatted(directory));
        String server = "/usr/sbin/sshd -i -e -f " + directory + "/sshd_config";
        if (StateDirectory.userId() == 0) {
            // As root it wants /run/sshd, which it gets in a mount namespace of its own.
            server = "unshare -m sh -c 'mount -t tmpfs none /run && mkdir /run/sshd && exec " + server + "'";
        }
        return new PipedSshd(server, directory.resolve("id"));
    }
}
