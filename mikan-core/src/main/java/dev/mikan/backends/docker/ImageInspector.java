package dev.mikan.backends.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.Engine;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.tar.TarReader;
import dev.mikan.spi.GuestLayout;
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
 * Reads an image's users and home directory from a container that is never started. The results for the last four
 * images are cached in {@code surveys/} in the state directory, which all conversations and processes share.
 */
final class ImageInspector {
    private static final int MAX_CACHED_IMAGES = 4;
    private static final int MAX_LINKS = 8;
    private static final int MAX_FILE_BYTES = 1 << 20;
    private static final String DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /**
     * What a container of this image needs.
     *
     * @param passwd a host file to mount at {@code /etc/passwd}
     * @param home an archive of the image's home; empty if it has none
     */
    record ImageDetails(ContainerUser containerUser, Optional<Path> passwd, Path home) {}

    private interface EntryReader<T> {
        T read(TarArchiveEntry first, InputStream rest) throws IOException;
    }

    private final Engine engine;
    private final ManagedContainers containers;
    private final Locks locks;
    private final Path root;

    ImageInspector(Engine engine, ManagedContainers containers, Locks locks, Path root) {
        this.engine = engine;
        this.containers = containers;
        this.locks = locks;
        this.root = root;
    }

    ImageDetails of(Image image, MachineSpec spec) {
        Optional<String> user = ImageOptions.of(spec).user();
        Path workspace = workspace(spec);
        Path directory = root.resolve("surveys")
                .resolve(Hex.sha256(image.id() + "\n" + user.orElse("") + "\n" + engine.endpoint() + "\n" + workspace)
                        .substring(0, 24));
        // This file is written last, so it marks a complete cache entry.
        Path passwd = directory.resolve("passwd");
        createOnce(passwd, () -> inspect(image, spec, directory));
        ContainerUser containerUser = containerUser(image, user, text(passwd), text(directory.resolve("group")));
        return new ImageDetails(
                containerUser, containerUser.passwd().map(this::keepPasswd), directory.resolve("home.tar"));
    }

    private ContainerUser containerUser(Image image, Optional<String> user, String passwd, String group) {
        return ContainerUser.resolve(
                new ContainerUser.ImageUsers(image.user(), image.environment().getOrDefault("HOME", ""), passwd, group),
                user,
                ContainerUser.HostUser.of(engine.info()));
    }

    private void inspect(Image image, MachineSpec spec, Path directory) {
        dropOldest();
        PrivateFiles.createDirectories(directory);
        String key = spec.placement().key();
        // Docker refuses a mount that it cannot see, but Podman mounts an empty directory. So on Podman, mount both
        // directories here and check that their content is visible.
        List<MachineSpec.Mount> testMounts = engine.podman()
                ? List.of(
                        new MachineSpec.Mount(root, "/mikan-state", true),
                        new MachineSpec.Mount(workspace(spec), "/mikan-workspace", true))
                : List.of();
        String id = containers.createOrRefuse(
                key,
                containers.inspectionName(key),
                ContainerConfig.helper(engine, image, containers.labels(key), testMounts, Optional.empty(), List.of()));
        try {
            if (engine.podman()) {
                checkVisible(id, "/mikan-state/surveys", root);
                checkVisible(id, "/mikan-workspace/" + spec.placement().directoryName(), workspace(spec));
            }
            checkShell(id, image);
            Optional<String> user = ImageOptions.of(spec).user();
            String passwd = read(id, "/etc/passwd");
            String group = user.orElse(image.user()).contains(":") ? read(id, "/etc/group") : "";
            saveHome(id, containerUser(image, user, passwd, group).imageHome(), directory.resolve("home.tar"));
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
        return first.target().equals(GuestLayout.WORKSPACE)
                ? first.source()
                : requireNonNull(first.source().getParent());
    }

    private void checkVisible(String id, String inside, Path source) {
        if (!engine.exists(archive(id, inside))) {
            throw ContainerConfig.pathNotVisible(engine, source.toString());
        }
    }

    private void checkShell(String id, Image image) {
        List<String> path =
                List.of(image.environment().getOrDefault("PATH", DEFAULT_PATH).split(":", -1));
        if (path.reversed().stream().noneMatch(directory -> engine.exists(archive(id, directory + "/sh")))) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "The image " + image.name() + " has no sh on its PATH, and commands need one. Use an image with a"
                            + " shell, such as alpine or debian.");
        }
    }

    private String read(String id, String file) {
        return fetch(id, file, (first, rest) -> {
                    if (first.getSize() > MAX_FILE_BYTES) {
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

    /** Downloads a path of the image as a tar stream, and follows symbolic links within the image. */
    private <T> Optional<T> fetch(String id, String path, EntryReader<T> reader) {
        var target = new AtomicReference<>(path);
        for (int links = 0; links < MAX_LINKS; links++) {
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
        createOnce(file, () -> PrivateFiles.write(file, content.getBytes(UTF_8)));
        try {
            // The container's user must read it. The directory above keeps the host's other users out.
            return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
        } catch (IOException e) {
            throw PrivateFiles.failure("share", file, e);
        }
    }

    private void createOnce(Path file, Runnable creation) {
        if (Files.notExists(file)) {
            locks.run("image:survey", () -> {
                if (Files.notExists(file)) {
                    creation.run();
                }
            });
        }
    }

    private void dropOldest() {
        PrivateFiles.entries(root.resolve("surveys")).stream()
                .sorted(Comparator.comparingLong(entry -> -entry.toFile().lastModified()))
                .skip(MAX_CACHED_IMAGES - 1)
                .forEach(PrivateFiles::delete);
    }

    private static String text(Path file) {
        return new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8);
    }
}
