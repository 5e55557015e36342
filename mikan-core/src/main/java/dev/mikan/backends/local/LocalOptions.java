package dev.mikan.backends.local;

import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.nio.file.Path;
import java.util.List;

/** The settings that only {@code local} has. */
record LocalOptions(List<Path> readOnlyPaths) {
    static LocalOptions read(SettingsSection section) {
        return new LocalOptions(section.list(
                "local.readOnlyPaths", "a list of absolute paths, such as [\"/opt/tools\"]", SettingValues::hostPath));
    }
}
