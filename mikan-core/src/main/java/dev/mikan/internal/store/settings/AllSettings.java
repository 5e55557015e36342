package dev.mikan.internal.store.settings;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.SettingsSection;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * All that settings.json says at one moment.
 *
 * @param plain for the installation, and for conversations with no template
 * @param templates sorted by name; each is complete, with what it took over from {@code plain}
 */
public record AllSettings(Settings plain, Map<String, Settings> templates) {
    /** A name is stored as a line of a conversation's facts, and is shown in listings. */
    private static final String NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}";

    static AllSettings read(
            SettingsSection section, Function<SettingsSection, Object> modeReader, Consumer<String> warnings) {
        Settings plain = Settings.read(Optional.empty(), section, modeReader);
        Map<String, SettingsSection> overlays = section.overlays(
                "templates",
                "an object of names and settings, such as {\"data\": {\"memory\": \"4g\"}}",
                NAME,
                "up to 64 letters, digits, '.', '_' and '-', and begins with a letter or a digit");
        section.warnOfUnknown(warnings);
        var templates = new TreeMap<String, Settings>();
        overlays.forEach((name, overlay) -> {
            templates.put(name, Settings.read(Optional.of(name), overlay, modeReader));
            overlay.warnOfUnknown(warnings);
        });
        return new AllSettings(plain, Collections.unmodifiableMap(templates));
    }

    /** The settings of a conversation that has this template, or none. Empty if the template is gone. */
    public Optional<Settings> find(Optional<String> template) {
        return template.isEmpty() ? Optional.of(plain) : Optional.ofNullable(templates.get(template.get()));
    }

    /** Like {@link #find}. A template that is gone is refused, since the plain settings may allow more than it did. */
    public Settings require(Optional<String> template) {
        return find(template)
                .orElseThrow(() -> new MikanException(
                        Kind.CONFLICT,
                        "This conversation's template " + Text.quoted(template.orElseThrow())
                                + " is gone from sandbox.templates, so nothing runs in it. The operator can put it back,"
                                + " or run mikan template set NAME or mikan template unset."));
    }

    /** The plain settings, and then each template's. */
    public Stream<Settings> stream() {
        return Stream.concat(Stream.of(plain), templates.values().stream());
    }
}
