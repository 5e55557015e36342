package dev.mikan.tools;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.SandboxFiles.Entry;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Finds the file that a model meant by a path that does not exist. A twin, whose path differs only in {@link LookAlikes}, is
 * used, because the model may be unable to type its name. Other near names are only offered.
 */
final class NearNames {
    private static final int MAX_ENTRIES = 5000;
    private static final int MAX_NAME_CHARS = 255;
    private static final int MAX_MISSING_DIRECTORIES = 6;
    private static final int MAX_OFFERED = 3;
    private static final Pattern PLAIN = Pattern.compile("[\\w./~-]*");

    /** A tool's work on one file. */
    @FunctionalInterface
    interface Action {
        ToolResult run(String path) throws IOException;
    }

    /** The paths are all twins, or none is. */
    private record Found(List<String> paths, boolean twins) {
        static final Found NOTHING = new Found(List.of(), false);

        Optional<String> onlyTwin() {
            return twins && paths.size() == 1 ? Optional.of(paths.getFirst()) : Optional.empty();
        }
    }

    private NearNames() {}

    /** Runs the action on the path, or else on its twin. */
    static ToolResult run(ToolCall call, String path, Action action) throws IOException {
        try {
            return action.run(path);
        } catch (MikanException e) {
            Found found = e.kind() == Kind.NOT_FOUND ? find(call, path, 0) : Found.NOTHING;
            // A broken link is listed, but does not exist.
            if (found.paths().isEmpty() || found.paths().contains(path)) {
                throw e;
            }
            Optional<String> twin = found.onlyTwin();
            if (twin.isEmpty()) {
                String offers = found.paths().stream()
                        .map(near -> describe(call, near, path))
                        .collect(Collectors.joining(" or "));
                throw new MikanException(Kind.NOT_FOUND, e.getMessage() + " Did you mean " + offers + "?");
            }
            ToolResult result = action.run(twin.get());
            String text = Excerpt.withNote(result.text(), ReadNotes.realName(describe(call, twin.get(), path)));
            return result.picture()
                    .map(picture -> ToolResult.of(picture, text))
                    .orElseGet(() -> ToolResult.of(text, result.isError()));
        }
    }

    /** For a file that has just been made: the model may have meant to replace its twin. */
    static Optional<String> warningOfTwin(ToolCall call, String path) {
        int start = path.lastIndexOf('/') + 1;
        String name = path.substring(start);
        if (PLAIN.matcher(name).matches()) {
            return Optional.empty();
        }
        try {
            return list(call, path.substring(0, start)).stream()
                    .filter(other -> !other.equals(name) && areTwins(other, name))
                    .findFirst()
                    .map(twin -> "This is a new file. " + describe(call, path.substring(0, start) + twin, path)
                            + " looks the same, but is another, and was not changed.");
        } catch (MikanException e) {
            return Optional.empty();
        }
    }

    /** A path for a message. It is masked first, since cutting or escaping it could hide a secret from the mask. */
    static String quoted(ToolCall call, String path) {
        return Text.quoted(call.mask().apply(path));
    }

    private static String describe(ToolCall call, String near, String typed) {
        return quoted(call, near) + LookAlikes.differences(call.mask().apply(near), typed);
    }

    private static Found find(ToolCall call, String path, int depth) {
        int start = path.lastIndexOf('/') + 1;
        String directory = path.substring(0, start);
        String name = path.substring(start);
        try {
            return among(list(call, directory), directory, name);
        } catch (MikanException e) {
            if (e.kind() != Kind.NOT_FOUND || start < 2 || depth == MAX_MISSING_DIRECTORIES) {
                return Found.NOTHING;
            }
        }
        Found parents = find(call, directory.substring(0, start - 1), depth + 1);
        for (String parent : parents.paths()) {
            try {
                Found found = among(list(call, parent + "/"), parent + "/", name);
                if (!found.paths().isEmpty()) {
                    return new Found(
                            found.paths(), found.twins() && parents.onlyTwin().isPresent());
                }
            } catch (MikanException e) {
                // That one is no directory.
            }
        }
        return Found.NOTHING;
    }

    private static List<String> list(ToolCall call, String directory) {
        return call.sandbox().files().list(directory.isEmpty() ? "." : directory, MAX_ENTRIES).stream()
                .map(Entry::name)
                .filter(name -> name.length() <= MAX_NAME_CHARS)
                .toList();
    }

    private static Found among(List<String> names, String directory, String name) {
        if (names.contains(name)) {
            return new Found(List.of(directory + name), true);
        }
        List<String> twins =
                names.stream().filter(other -> areTwins(other, name)).toList();
        String wanted = simplify(name);
        List<String> near = !twins.isEmpty()
                ? twins
                : names.stream()
                        .filter(other -> isNear(simplify(other), wanted))
                        .sorted(Comparator.comparing(other -> !simplify(other).equals(wanted)))
                        .toList();
        return new Found(
                near.stream().limit(MAX_OFFERED).map(other -> directory + other).toList(), !twins.isEmpty());
    }

    private static boolean areTwins(String a, String b) {
        return LookAlikes.fold(a).equals(LookAlikes.fold(b));
    }

    /** Drops case, and the quoting of a shell or a URL. */
    private static String simplify(String name) {
        return LookAlikes.fold(name)
                .toLowerCase(Locale.ROOT)
                .replace("%20", " ")
                .replaceAll("[\\\\'\"]", "")
                .strip();
    }

    /** The same but for a slip of the keys, or for the extension. */
    private static boolean isNear(String a, String b) {
        int slips = Math.min(2, b.length() / 3);
        return stem(a).equals(stem(b)) || (Math.abs(a.length() - b.length()) <= slips && Text.distance(a, b) <= slips);
    }

    private static String stem(String name) {
        int dot = name.lastIndexOf('.');
        return dot > 0 ? name.substring(0, dot) : name;
    }
}
