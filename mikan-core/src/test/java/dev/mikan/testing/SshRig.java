package dev.mikan.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;

/** The sshd rig, seen from a home directory of the test's own. */
public record SshRig(Path directory) {
    /** Skips the test if the rig is not running. */
    public static SshRig require() {
        return new SshRig(Rigs.require("sshd"));
    }

    public int port() throws IOException {
        return Integer.parseInt(Files.readString(directory.resolve("port")).strip());
    }

    /** The private key that root and agent accept. */
    public Path key() {
        return directory.resolve("id_ed25519");
    }

    /** The VM's root directory, as the machine sees it. */
    public Path root() {
        return directory.resolve("vm");
    }

    public String mode(String user) throws IOException {
        return "firecracker:127.0.0.1:" + root().resolve("workspace") + ":" + user + ":" + port();
    }

    /** Fills a home directory with the key and the known host, and returns an environment that points to it. */
    public Map<String, String> environment(Path home) throws IOException {
        Path ssh = Files.createDirectories(home.resolve(".ssh"));
        Files.copy(key(), ssh.resolve("id_ed25519"), StandardCopyOption.REPLACE_EXISTING);
        Files.copy(directory.resolve("known_hosts"), ssh.resolve("known_hosts"), StandardCopyOption.REPLACE_EXISTING);
        return Map.of("HOME", home.toString(), "SSH_AUTH_SOCK", "");
    }
}
