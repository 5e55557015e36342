package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.security.auth.module.UnixSystem;
import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.tar.TarReader;
import dev.mikan.spi.Locks;
import dev.mikan.spi.MachineSpec;
import java.io.DataInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SyncFailedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * Learns an image's users and home from a container that is never started. That is done once for each image, and kept in
 * the state directory for later conversations and processes.
 */
final class Surveys {
    private static final int KEPT = 4;
    private static final int MOST_LINKS = 8;
    private static final int LARGEST_FILE = 1 << 20;
    private static final String USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /**
     * What a container of this image needs.
     *
     * @param passwd a host file to mount at {@code /etc/passwd}
     * @param home an archive of the image's home; empty if it has none
     */
    record Survey(Account account, Optional<Path> passwd, Path home) {}

    private interface EntryReader<T> {
        T read(TarArchiveEntry first, InputStream rest) throws IOException;
    }

    private final Engine engine;
    private final OwnContainers containers;
    private final Locks locks;
    private final Path root;

    Surveys(Engine engine, OwnContainers containers, Locks locks, Path root) {
        this.engine = engine;
        this.containers = containers;
        this.locks = locks;
        this.root = root;
    }

    Survey of(Image image, MachineSpec spec) {
        Optional<String> user = ImageOptions.of(spec).user();
        Path workspace = workspace(spec);
        Path directory = root.resolve("surveys")
                .resolve(Hex.sha256(image.id() + "\n" + user.orElse("") + "\n" + engine.endpoint() + "\n" + workspace)
                        .substring(0, 24));
        // This file is written last.
        Path passwd = directory.resolve("passwd");
        if (Files.notExists(passwd)) {
            locks.run("image:survey", () -> {
                if (Files.notExists(passwd)) {
                    survey(image, spec, directory);
                }
            });
        }
        Account account = account(image, user, text(passwd), text(directory.resolve("group")));
        return new Survey(account, account.passwd().map(this::keepPasswd), directory.resolve("home.tar"));
    }

    private Account account(Image image, Optional<String> user, String passwd, String group) {
        var self = new UnixSystem();
        return Account.resolve(
                new Account.Users(image.user(), image.environment().getOrDefault("HOME", ""), passwd, group),
                user,
                new Account.Host(
                        StateDirectory.userId(),
                        (int) self.getGid(),
                        engine.info().rootless()));
    }

    private void survey(Image image, MachineSpec spec, Path directory) {
        dropOldest();
        PrivateFiles.createDirectories(directory);
        String key = spec.placement().key();
        // Docker refuses a mount that it cannot see. Podman makes an empty directory in its place.
        List<MachineSpec.Mount> witnesses = engine.podman()
                ? List.of(
                        new MachineSpec.Mount(root, "/mikan-state", true),
                        new MachineSpec.Mount(workspace(spec), "/mikan-workspace", true))
                : List.of();
        String id = containers.createUnshared(
                key,
                containers.surveyName(key),
                Blueprint.bare(engine, image, containers.labels(key), witnesses, Optional.empty()));
        try {
            if (engine.podman()) {
                checkSeen(id, "/mikan-state/surveys", root);
                checkSeen(id, "/mikan-workspace/" + spec.placement().directoryName(), workspace(spec));
            }
            checkShell(id, image);
            Optional<String> user = ImageOptions.of(spec).user();
            String passwd = read(id, "/etc/passwd");
            String group = user.orElse(image.user()).contains(":") ? read(id, "/etc/group") : "";
            saveHome(id, account(image, user, passwd, group).imageHome(), directory.resolve("home.tar"));
            PrivateFiles.write(directory.resolve("group"), group.getBytes(UTF_8));
            PrivateFiles.write(directory.resolve("passwd"), passwd.getBytes(UTF_8));
        } catch (RuntimeException e) {
            PrivateFiles.delete(directory);
            throw e;
        } finally {
            containers.remove(id);
        }
    }

    private static Path workspace(MachineSpec spec) {
        MachineSpec.Mount first = spec.mounts().getFirst();
        return first.target().equals(Blueprint.WORKSPACE)
                ? first.source()
                : requireNonNull(first.source().getParent());
    }

    private void checkSeen(String id, String inside, Path source) {
        if (!engine.exists(archive(id, inside))) {
            throw Blueprint.unseen(engine, source.toString());
        }
    }

    private void checkShell(String id, Image image) {
        List<String> path =
                List.of(image.environment().getOrDefault("PATH", USUAL_PATH).split(":", -1));
        if (path.reversed().stream().noneMatch(directory -> engine.exists(archive(id, directory + "/sh")))) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "The image " + image.name() + " has no sh on its PATH, and commands need one. Use an image with a"
                            + " shell, such as alpine or debian.");
        }
    }

    private String read(String id, String file) {
        return fetch(id, file, (first, rest) -> {
                    if (first.getSize() > LARGEST_FILE) {
                        throw new IOException("the image's " + file + " is over the limit of 1 MiB");
                    }
                    byte[] content = new byte[(int) first.getSize()];
                    new DataInputStream(rest).readFully(content);
                    return new String(content, UTF_8);
                })
                .orElse("");
    }

    private void saveHome(String id, String home, Path file) {
        PrivateFiles.write(file, new byte[0]);
        var unused = fetch(id, home, (first, rest) -> {
            try (var out = new FileOutputStream(file.toFile())) {
                // The entry for the directory itself has been read, and is not needed.
                rest.skipNBytes(TarReader.paddedSize(first.getSize()));
                long size = rest.transferTo(out);
                out.getFD().sync();
                return size;
            } catch (FileNotFoundException | SyncFailedException e) {
                throw PrivateFiles.failure("write", file, e);
            }
        });
    }

    /** Reads a path of the image from after its own header. A symbolic link is followed within the image. */
    private <T> Optional<T> fetch(String id, String path, EntryReader<T> reader) {
        var target = new AtomicReference<>(path);
        for (int links = 0; links < MOST_LINKS; links++) {
            String asked = requireNonNull(target.get());
            Optional<T> found = engine.download(archive(id, asked), body -> {
                        TarArchiveEntry first = TarReader.first(body);
                        if (first.isSymbolicLink()) {
                            String link = first.getLinkName();
                            target.set(link.startsWith("/") ? link : asked + "/../" + link);
                            return Optional.<T>empty();
                        }
                        return Optional.of(reader.read(first, body));
                    })
                    .flatMap(Function.identity());
            if (asked.equals(target.get())) {
                return found;
            }
            target.set(Path.of(target.get()).normalize().toString());
        }
        return Optional.empty();
    }

    private static String archive(String id, String path) {
        return "/containers/" + id + "/archive?path=" + Engine.escape(path);
    }

    /** Named for its content and never deleted, because stopped containers mount it again when they start. */
    private Path keepPasswd(String content) {
        Path file = root.resolve("passwd").resolve(Hex.sha256(content).substring(0, 24));
        if (Files.notExists(file)) {
            locks.run("image:survey", () -> {
                if (Files.notExists(file)) {
                    PrivateFiles.write(file, content.getBytes(UTF_8));
                }
            });
        }
        try {
            // The container's user must read it. The directory above keeps the host's other users out.
            return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
        } catch (IOException e) {
            throw PrivateFiles.failure("share", file, e);
        }
    }

    private void dropOldest() {
        PrivateFiles.entries(root.resolve("surveys")).stream()
                .sorted(Comparator.comparingLong(survey -> -survey.toFile().lastModified()))
                .skip(KEPT - 1)
                .forEach(PrivateFiles::delete);
    }

    private static String text(Path file) {
        return new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8);
    }
}
