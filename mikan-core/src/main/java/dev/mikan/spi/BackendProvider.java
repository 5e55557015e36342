package dev.mikan.spi;

import dev.mikan.Capability;
import java.util.List;
import java.util.ServiceLoader;
import java.util.Set;

/**
 * One mode: its syntax, its settings, and how to open it. mikan finds providers with {@link ServiceLoader} and loads all
 * of them at every start, so a provider must be cheap to load.
 */
public interface BackendProvider {
    /** The part of a mode string before the first colon, such as {@code image}. */
    String scheme();

    /** The form of the mode string, for messages, such as {@code image:IMAGE}. Without a colon it takes no argument. */
    default String syntax() {
        return scheme();
    }

    /**
     * Checks what follows the colon, without connecting to anything.
     *
     * @throws IllegalArgumentException with a sentence that says how to write it
     */
    default void checkArgument(String argument) {}

    /**
     * Reads this mode's own keys of settings.json. The result comes back in {@link MachineSpec#options} and {@link
     * BackendSettings#options}, and must be a value with {@code equals}, such as a record. This is called whichever mode
     * is in use, so that every key in the file is checked. It is called for each template too, whose values
     * reach only {@link MachineSpec#options}: name the keys that you use otherwise in {@link
     * SettingsSection#refuseInTemplate}.
     */
    default Object readSettings(SettingsSection section) {
        return List.of();
    }

    /**
     * Whether all conversations have one vault, because they share one sandbox. It is then called {@code
     * SCHEME-ARGUMENT}, and no conversation is given a key of that form.
     */
    default boolean hasCommonVault() {
        return false;
    }

    /** What the mode can do at best. An opened back end may declare less, when its peer is old. */
    Set<Capability> capabilities();

    /** Connects, and refuses with the cause and the fix if the mode cannot work here. Changes nothing on failure. */
    Backend open(String argument, BackendContext context);
}
