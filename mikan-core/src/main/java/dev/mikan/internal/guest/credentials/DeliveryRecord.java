package dev.mikan.internal.guest.credentials;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.store.state.PrivateFiles;
import java.nio.file.Path;
import java.util.List;

/**
 * What any process last delivered to a sandbox, so that the others notice, and a later one can take it back.
 *
 * @param version of the files that were delivered
 * @param noticesHash a hash of the notices that were given
 * @param targets where links may be
 */
record DeliveryRecord(String version, String noticesHash, List<String> targets) {
    static final DeliveryRecord NONE = new DeliveryRecord("", "", List.of());

    static DeliveryRecord read(Path file) {
        List<String> lines = PrivateFiles.read(file)
                .map(bytes -> new String(bytes, UTF_8).lines().toList())
                .orElse(List.of());
        return lines.size() < 2 ? NONE : new DeliveryRecord(lines.get(0), lines.get(1), lines.subList(2, lines.size()));
    }

    /** Stores this in place of {@code before}. */
    void replace(DeliveryRecord before, Path file) {
        if (equals(NONE)) {
            PrivateFiles.delete(file);
        } else if (!equals(before)) {
            var text = new StringBuilder(version + "\n" + noticesHash + "\n");
            targets.forEach(target -> text.append(target).append('\n'));
            PrivateFiles.write(file, text.toString().getBytes(UTF_8));
        }
    }
}
