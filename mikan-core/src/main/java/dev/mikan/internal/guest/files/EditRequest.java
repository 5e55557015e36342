package dev.mikan.internal.guest.files;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SecretMask;
import dev.mikan.internal.util.Text;
import java.util.Optional;

/**
 * What an edit is to do.
 *
 * @param all whether to replace every match; otherwise there must be just one
 * @param mask hides values that no match may begin or end inside
 */
public record EditRequest(String path, String oldText, String newText, boolean all, Optional<SecretMask> mask) {
    /** The refusal for a text that matches too often, or not at all. */
    public MikanException mismatch(int count, String fix) {
        return new MikanException(
                Kind.CONFLICT,
                "The text matches " + count + " times in " + Text.quoted(path) + ", so nothing was changed. " + fix);
    }

    /** Leaves out the texts, which may hold secrets. */
    @Override
    public String toString() {
        return "EditRequest";
    }
}
