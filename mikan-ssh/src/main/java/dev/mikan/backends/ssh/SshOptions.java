package dev.mikan.backends.ssh;

import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.nio.file.Path;
import java.util.Optional;

/** The settings that only {@code firecracker:} has. */
record SshOptions(Optional<String> identityFile, Optional<String> knownHostsFile) {
    static SshOptions read(SettingsSection section) {
        section.refuseInTemplate("ssh.identityFile", "ssh.knownHostsFile");
        return new SshOptions(
                file(section, "ssh.identityFile", "id_ed25519"), file(section, "ssh.knownHostsFile", "known_hosts"));
    }

    private static Optional<String> file(SettingsSection section, String key, String example) {
        return section.scalar(
                        key, "an absolute path, or one such as \"~/.ssh/" + example + "\"", SettingValues::hostPath)
                .map(Path::toString);
    }
}
