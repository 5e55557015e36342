package dev.mikan.spi;

import dev.mikan.Limits;
import java.util.Optional;

/**
 * The settings that concern a back end as a whole, for connecting and for {@code doctor}. What holds for one sandbox is
 * in its {@link MachineSpec}.
 *
 * @param image stands in for the image of the mode string
 * @param max as written, without its fallback to {@code boost} and {@code limits}
 * @param options what {@link BackendProvider#readSettings} returned
 */
public record BackendSettings(
        Optional<String> image,
        Limits limits,
        Limits boost,
        Limits max,
        int maxRunning,
        Network network,
        Object options) {
    public <T> T options(Class<T> type) {
        return type.cast(options);
    }
}
