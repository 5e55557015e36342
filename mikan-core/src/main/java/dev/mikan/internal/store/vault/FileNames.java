package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.util.Arrays;
import java.util.Locale;

/** The rules for a file credential's name in the vault, and for its target in the sandbox. */
final class FileNames {
    /** Names that begin with this are mikan's own. */
    static final String RESERVED = ".mikan-";

    private static final int MAX_BYTES = 500;
    private static final int MAX_PART_BYTES = 255;

    private FileNames() {}

    /** Returns a name that stays inside the vault, such as {@code .ssh/config}, and refuses any other. */
    static String checkName(String name) {
        if (!isPlainPath(name) || name.startsWith("~/")) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(name) + " cannot name a stored file. Use a relative path with no '..', such as"
                            + " key.json or .ssh/config, and say where it belongs with a target.");
        }
        if (isReserved(name)) {
            throw new MikanException(
                    Kind.INVALID,
                    "The vault keeps the name " + Text.quoted(name) + " for itself. Store the file under another.");
        }
        return name;
    }

    static boolean isReserved(String name) {
        String lower = name.toLowerCase(Locale.ROOT);
        return (lower + "/").startsWith("env/") || ("/" + lower).contains("/" + RESERVED);
    }

    /** Where a file appears when no target is stated. */
    static String defaultTarget(String name) {
        return switch (name) {
            case "gws.json" -> "~/.config/gws/credentials.json";
            case "gcloud-adc.json" -> "~/.config/gcloud/application_default_credentials.json";
            default -> "~/" + name;
        };
    }

    /** A target as it is stored: absolute, or starting with {@code ~/}. One that ends in a slash is a directory. */
    static String checkTarget(String target, String name) {
        String path = target.replaceFirst("^\\$(HOME|\\{HOME\\})/", "~/");
        if (path.endsWith("/")) {
            path += name.substring(name.lastIndexOf('/') + 1);
        }
        if (!(path.startsWith("/") || path.startsWith("~/")) || !isPlainPath(path.substring(path.indexOf('/') + 1))) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(target) + " cannot be a target. Use a path that starts with / or ~/ and has no '..',"
                            + " such as ~/.ssh/id_ed25519.");
        }
        return path;
    }

    /** Whether two paths cannot both be files: they are equal, or one lies below the other. */
    static boolean clash(String a, String b) {
        return (a + "/").startsWith(b + "/") || (b + "/").startsWith(a + "/");
    }

    private static boolean isPlainPath(String path) {
        return path.chars().noneMatch(c -> Character.isISOControl(c) || c == '\\')
                && UTF_8.newEncoder().canEncode(path)
                && path.getBytes(UTF_8).length <= MAX_BYTES
                && Arrays.stream(path.split("/", -1))
                        .noneMatch(part -> part.isEmpty()
                                || part.equals(".")
                                || part.equals("..")
                                || part.getBytes(UTF_8).length > MAX_PART_BYTES);
    }
}
