package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextFiles;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** One vault's layout on disk. Reading needs no lock; whoever changes it holds the vault's. */
final class VaultDirectory {
    private static final String ENV = "env";

    /** Lines of a name, a tab and a target, for the files that have a stated one. */
    private static final String TARGETS = FileNames.RESERVED + "targets";

    private static final int MAX_FILES = 500;
    private static final int MAX_DEPTH = 32;

    /** All variables travel with every command, and Linux gives a process 2 MiB for them and its arguments. */
    private static final int MAX_ENV_BYTES = 1 << 20;

    private final Path root;

    VaultDirectory(Path root) {
        this.root = root;
    }

    Path root() {
        return root;
    }

    boolean exists() {
        return root.toFile().exists();
    }

    byte[] envBytes() {
        return PrivateFiles.read(root.resolve(ENV)).orElseGet(() -> new byte[0]);
    }

    String envText(byte[] bytes) {
        return TextFiles.decode(bytes, root.resolve(ENV).toString());
    }

    /** The names that have a line, usable or not. */
    SortedSet<String> envNames() {
        String text = envText(envBytes());
        var names = new TreeSet<>(EnvFile.parse(text).keySet());
        names.addAll(EnvFile.boundLines(text).keySet());
        names.remove("");
        return names;
    }

    SortedMap<String, List<String>> hosts() {
        var hosts = new TreeMap<String, List<String>>();
        EnvFile.boundLines(envText(envBytes())).forEach((name, line) -> hosts.put(name, line.hosts()));
        hosts.remove("");
        return hosts;
    }

    /** Every file, those in directories included, sorted by name. */
    List<CredentialFile> files() {
        if (!exists()) {
            return List.of();
        }
        var found = new TreeMap<String, Map.Entry<Path, BasicFileAttributes>>();
        collect(root, "", 0, found);
        if (found.isEmpty()) {
            return List.of();
        }
        Map<String, String> targets = statedTargets();
        var files = new ArrayList<CredentialFile>();
        found.forEach((name, file) -> files.add(new CredentialFile(
                name,
                targets.getOrDefault(name, FileNames.defaultTarget(name)),
                file.getKey(),
                file.getValue().lastModifiedTime(),
                file.getValue().size(),
                String.valueOf(file.getValue().fileKey()))));
        return files;
    }

    private static void collect(
            Path directory, String prefix, int depth, Map<String, Map.Entry<Path, BasicFileAttributes>> found) {
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory)) {
            for (Path entry : entries) {
                String name = entry.getFileName().toString();
                if (name.startsWith(FileNames.RESERVED) || (depth == 0 && name.equals(ENV))) {
                    continue;
                }
                try {
                    var attributes = Files.readAttributes(entry, BasicFileAttributes.class);
                    if (attributes.isRegularFile()) {
                        found.put(prefix + name, Map.entry(entry, attributes));
                    } else if (attributes.isDirectory() && depth < MAX_DEPTH) {
                        collect(entry, prefix + name + "/", depth + 1, found);
                    }
                } catch (NoSuchFileException e) {
                    // Deleted since it was listed.
                }
            }
        } catch (NoSuchFileException e) {
            // The same, for the directory.
        } catch (IOException e) {
            throw PrivateFiles.failure("list", directory, e);
        } catch (DirectoryIteratorException e) {
            throw PrivateFiles.failure("list", directory, requireNonNull(e.getCause()));
        }
    }

    private Map<String, String> statedTargets() {
        var targets = new HashMap<String, String>();
        PrivateFiles.read(root.resolve(TARGETS))
                .ifPresent(bytes -> new String(bytes, UTF_8).lines().forEach(line -> {
                    int tab = line.indexOf('\t');
                    if (tab > 0) {
                        targets.put(line.substring(0, tab), line.substring(tab + 1));
                    }
                }));
        return targets;
    }

    /** A file to store. Its content is asked for once, when it is written. */
    record NewFile(String name, String target, Supplier<byte[]> content) {}

    /** Checks and writes everything before it replaces anything, so a refusal or a full disk changes nothing. */
    void store(EnvChange change, List<NewFile> files) {
        var writes = new LinkedHashMap<Path, Supplier<byte[]>>();
        if (!files.isEmpty()) {
            byte[] targets = targetsWith(files);
            // First, because a target with no file means nothing, while a file with no target would go elsewhere.
            if (targets.length > 0 || Files.exists(root.resolve(TARGETS))) {
                writes.put(root.resolve(TARGETS), () -> targets);
            }
            files.forEach(file -> writes.put(resolve(file.name()), file.content()));
        }
        if (!change.isEmpty()) {
            String text = change.applyTo(envText(envBytes()));
            if (!change.values().isEmpty()) {
                checkSize(text);
            }
            writes.put(root.resolve(ENV), () -> text.getBytes(UTF_8));
        }
        StagedWrites.apply(root, writes);
    }

    /** A bound variable counts as the longer of its value and its placeholder. */
    private static void checkSize(String text) {
        Map<String, String> variables = EnvFile.parse(text);
        for (BoundLine line : EnvFile.boundLines(text).values()) {
            line.secret().ifPresent(secret -> {
                boolean longer = secret.value().getBytes(UTF_8).length
                        > secret.placeholder().length();
                variables.put(secret.name(), longer ? secret.value() : secret.placeholder());
            });
        }
        if (variables.entrySet().stream()
                        .mapToLong(entry -> entry.toString().getBytes(UTF_8).length)
                        .sum()
                > MAX_ENV_BYTES) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    "The vault's variables would pass the limit of 1 MiB together. Store large values as files.");
        }
    }

    private byte[] targetsWith(List<NewFile> added) {
        var targets = new TreeMap<String, String>();
        files().forEach(file -> targets.put(file.name(), file.target()));
        added.forEach(file -> targets.remove(file.name()));
        for (NewFile file : added) {
            targets.forEach((name, target) -> {
                if (FileNames.clash(name, file.name()) || FileNames.clash(target, file.target())) {
                    throw new MikanException(
                            Kind.CONFLICT,
                            Text.quoted(file.name()) + " clashes with the stored file " + Text.quoted(name)
                                    + ", which appears at " + Text.quoted(target)
                                    + ". Remove that, or choose another name and target.");
                }
            });
            targets.put(file.name(), file.target());
        }
        if (targets.size() > MAX_FILES) {
            throw new MikanException(Kind.TOO_LARGE, "A vault holds at most 500 files. Remove some first.");
        }
        return targets.entrySet().stream()
                .filter(entry -> !entry.getValue().equals(FileNames.defaultTarget(entry.getKey())))
                .map(entry -> entry.getKey() + "\t" + entry.getValue() + "\n")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }

    /** Removes a file or a directory, and the directories that this leaves empty. */
    boolean remove(String name) {
        Path path = resolve(name);
        if (!Files.exists(path, NOFOLLOW_LINKS)) {
            return false;
        }
        PrivateFiles.delete(path);
        Path parent = path.getParent();
        while (parent != null && !parent.equals(root) && parent.toFile().delete()) {
            parent = parent.getParent();
        }
        StagedWrites.clearLeftovers(root);
        return true;
    }

    /** The operator may link a directory into a vault. It is read, but whoever uses the vault must not change it. */
    private Path resolve(String name) {
        Path path;
        try {
            path = root.resolve(name);
        } catch (InvalidPathException e) {
            throw new MikanException(
                    Kind.INVALID,
                    "This locale cannot hold the file name " + Text.quoted(name) + ". Run mikan with LC_ALL=C.UTF-8.");
        }
        if (path.getNameCount() - root.getNameCount() > MAX_DEPTH) {
            throw new MikanException(Kind.INVALID, "A stored file's name has at most 32 parts. Use a shorter one.");
        }
        for (Path parent = path.getParent(); parent != null && !parent.equals(root); parent = parent.getParent()) {
            if (Files.isSymbolicLink(parent)) {
                throw new MikanException(
                        Kind.DENIED,
                        Text.quoted(name) + " lies in a directory that is only linked into the vault. Change it where"
                                + " it really is, or remove the link.");
            }
        }
        return path;
    }
}
