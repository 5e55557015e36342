package example.nice;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.util.Set;

/** The mode's syntax and settings. mikan finds this class through {@code META-INF/services}. */
public final class NiceProvider implements BackendProvider {
    static final Set<Capability> CAPABILITIES = Set.of(
            Capability.STREAMING, Capability.CANCEL, Capability.TERMINALS, Capability.PORTS, Capability.LASTING_JOBS);

    /** The keys under {@code sandbox.nice} in settings.json. */
    record Options(int openFiles) {}

    @Override
    public String scheme() {
        return "nice";
    }

    @Override
    public String syntax() {
        return "nice:LEVEL";
    }

    @Override
    public void checkArgument(String argument) {
        if (!argument.matches("1?[0-9]")) {
            throw new IllegalArgumentException("Use a level from 0 to 19, such as nice:10.");
        }
    }

    @Override
    public Options readSettings(SettingsSection section) {
        return new Options(section.scalar("nice.openFiles", "a number from 64 to 1024", text -> {
                    int count = Integer.parseInt(text);
                    SettingValues.require(count >= 64 && count <= 1024);
                    return count;
                })
                .orElse(1024));
    }

    @Override
    public Set<Capability> capabilities() {
        return CAPABILITIES;
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new NiceBackend(argument, context);
    }
}
