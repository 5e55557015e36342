package dev.mikan.internal.guest.transfer;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one push or pull may touch on the host. A name is a path below {@code root}, as a list of its parts.
 *
 * @param name what was asked for; empty for everything
 */
record TransferScope(Path root, List<String> name, Set<String> otherConversations) {
    /** The prefix of mikan's own files in a workspace. */
    static final String RESERVED_PREFIX = ".mikan-";

    static TransferScope of(Path root, String path, Set<String> otherConversations) {
        String relative = (path + "/").startsWith(root + "/")
                ? "." + path.substring(root.toString().length())
                : path;
        List<String> name = parse(relative)
                .filter(parts -> !path.isEmpty())
                .orElseThrow(() -> new MikanException(
                        Kind.INVALID,
                        Text.quoted(path) + " is not a path inside " + root
                                + ". Name one with no '..', such as src, or '.'."));
        // Folded, because the host's file system may ignore case.
        var scope = new TransferScope(
                root,
                name,
                otherConversations.stream().map(TransferScope::foldCase).collect(Collectors.toSet()));
        if (scope.belongsToOtherConversation(name)) {
            throw new MikanException(
                    Kind.DENIED,
                    Text.quoted(name.getFirst())
                            + " is another conversation's directory. Copy it as that conversation.");
        }
        for (int depth = 0; depth < Math.max(1, name.size()); depth++) {
            Path parent = scope.resolve(name.subList(0, depth));
            if (Files.isSymbolicLink(parent)) {
                throw new MikanException(
                        Kind.DENIED,
                        Text.quoted(parent.toString())
                                + " is a symbolic link, which push and pull do not follow. Name the real path.");
            }
        }
        return scope;
    }

    /** The parts of a relative path. Empty if it is absolute or contains {@code ..}. */
    static Optional<List<String>> parse(String path) {
        List<String> parts = split(path);
        return path.startsWith("/") || path.indexOf('\0') >= 0 || parts.contains("..")
                ? Optional.empty()
                : Optional.of(parts);
    }

    private static List<String> split(String path) {
        return Stream.of(path.split("/", -1))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .toList();
    }

    private static String foldCase(String name) {
        return name.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT);
    }

    Path resolve(List<String> parts) {
        try {
            return root.resolve(String.join("/", parts));
        } catch (InvalidPathException e) {
            throw new MikanException(
                    Kind.INVALID,
                    Text.quoted(String.join("/", parts)) + " cannot be a file name in this locale. Set LC_ALL=C.UTF-8.",
                    e);
        }
    }

    Path requestedPath() {
        return resolve(name);
    }

    String guestPath() {
        return name.isEmpty() ? "." : "./" + String.join("/", name);
    }

    boolean contains(List<String> parts) {
        return parts.size() >= name.size() && parts.subList(0, name.size()).equals(name);
    }

    boolean belongsToOtherConversation(List<String> parts) {
        return !parts.isEmpty() && otherConversations.contains(foldCase(parts.getFirst()));
    }

    boolean isReserved(List<String> parts) {
        return !parts.isEmpty() && foldCase(parts.getFirst()).startsWith(RESERVED_PREFIX);
    }

    /**
     * Whether a symbolic link at {@code parts} leads to something below the root that is no other conversation's. A
     * {@code ..} counts only at the target's start: after a name, which may be a link, it could lead anywhere.
     */
    boolean linkStaysInside(List<String> parts, String target) {
        List<String> steps = split(target);
        int parentSteps = (int) steps.stream().takeWhile(".."::equals).count();
        List<String> childSteps = steps.subList(parentSteps, steps.size());
        if (target.isEmpty() || target.startsWith("/") || parentSteps >= parts.size() || childSteps.contains("..")) {
            return false;
        }
        var reached = new ArrayList<>(parts.subList(0, parts.size() - 1 - parentSteps));
        reached.addAll(childSteps);
        return reached.isEmpty() ? otherConversations.isEmpty() : !belongsToOtherConversation(reached);
    }
}
