package dev.mikan.internal.guest;

import dev.mikan.Limits;
import dev.mikan.spi.SettingsSection;
import java.util.List;

/** The settings {@code image.install} and {@code image.shmSize}, which containers and pods have in common. */
public record SystemOptions(boolean install, long shmBytes) {
    /** A sandbox that records neither setting counts as having these, so that an upgrade does not replace it. */
    public static final SystemOptions DEFAULTS = new SystemOptions(false, 256L << 20);

    /** What package managers need. Without KILL, mikan could not end a process that has become another user. */
    private static final List<String> INSTALL_CAPABILITIES =
            List.of("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID");

    public static SystemOptions read(SettingsSection section) {
        return new SystemOptions(
                section.flag("image.install"),
                section.scalar("image.shmSize", "a size from 16m up, such as \"256m\" or \"1g\"", Limits::parseMemory)
                        .orElse(DEFAULTS.shmBytes));
    }

    /** Only root gets any. Podman would let another user use them, and so become root. */
    public List<String> capabilities(boolean root) {
        return install && root ? INSTALL_CAPABILITIES : List.of();
    }
}
