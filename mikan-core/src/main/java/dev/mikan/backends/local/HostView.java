package dev.mikan.backends.local;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The parts of the host that every sandbox sees, read-only, less the private places that lie within them. */
final class HostView {
    private static final List<String> SYSTEM = List.of("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32");

    /**
     * What tools need from {@code /etc}. Nothing that can hold a password or a key belongs here, such as {@code pip.conf},
     * {@code maven/settings.xml} or {@code chromium.d/apikeys}.
     */
    private static final List<String> ETC = List.of(
            "R/Makeconf",
            "R/Renviron",
            "R/ldpaths",
            "alternatives",
            "ca-certificates",
            "chromium.d/default-flags",
            "chromium.d/dev-shm",
            "chromium/master_preferences",
            "crypto-policies",
            "debian_version",
            "fonts",
            "gai.conf",
            "groff",
            "inputrc",
            "ld.so.cache",
            "locale.alias",
            "localtime",
            "lsb-release",
            "magic",
            "manpath.config",
            "matplotlibrc",
            "maven/logging",
            "maven/m2.conf",
            "mime.types",
            "os-release",
            "papersize",
            "pki/ca-trust",
            "pki/java",
            "pki/tls/cert.pem",
            "pki/tls/certs",
            "pki/tls/openssl.cnf",
            "protocols",
            "services",
            "shells",
            "ssl/cert.pem",
            "ssl/certs",
            "ssl/openssl.cnf",
            "terminfo",
            "texmf",
            "timezone",
            "vim/vimrc",
            "xml");

    private static final Pattern ETC_VERSIONED =
            Pattern.compile("java(-.*)?|python3.*|perl|ImageMagick-.*|ld-musl-.*\\.path");

    /** The sandbox has its own of these. An added path may lie below the first kind, but not below the second. */
    private static final List<String> OWN = List.of("/etc", "/tmp", "/var/tmp");

    private static final List<String> CLOSED = List.of("/proc", "/dev", "/workspace", "/run/mikan", JailSpec.HOME);

    /** A place that no sandbox may see. If it is {@code sealed}, no path within it can be added either. */
    private record Secret(Path path, String name, boolean sealed) {}

    private final List<Secret> secrets = new ArrayList<>();

    /** In a filtered sandbox, each would be a way around the filter: a read-only mount does not stop a connection. */
    private final List<Path> closedSockets;

    HostView(BackendContext context, Network network) {
        closedSockets = network == Network.FILTERED ? HostSockets.listening() : List.of();
        closedSockets.forEach(socket -> hide(socket.toString(), "a socket"));
        Map<String, String> environment = context.environment();
        secrets.add(new Secret(context.stateDirectory(), "the state directory", true));
        context.workspace().ifPresent(workspace -> secrets.add(new Secret(workspace, "the workspace", true)));
        hide(environment.get("HOME"), "your home directory");
        hide(System.getProperty("user.home"), "your home directory");
        for (String sockets : List.of("/run", "/run/docker.sock", "/run/podman", "/run/containerd", "/run/user")) {
            hide(sockets, "where container engines listen");
        }
        hide(environment.get("XDG_RUNTIME_DIR"), "where your services listen");
        hide(environment.getOrDefault("DOCKER_HOST", "").replaceFirst("^unix://", ""), "the engine's socket");
        versionedEtc()
                .map(directory -> directory.resolve("management/jmxremote.password"))
                .filter(Files::exists)
                .forEach(file -> hide(file.toString(), "a file of passwords"));
    }

    private void hide(@Nullable String path, String name) {
        // A service account's home is often such as / or /usr/sbin, which holds nothing of its own.
        if (path != null && path.startsWith("/") && !path.matches("/|(/usr)?/s?bin|/usr")) {
            secrets.add(new Secret(StateDirectory.realPath(Path.of(path)), name, false));
        }
    }

    /** The least in which a shell runs. */
    static List<JailMount> systemDirectories() {
        var mounts = new ArrayList<JailMount>();
        for (String name : SYSTEM) {
            Path path = Path.of(name);
            if (Files.isDirectory(path)) {
                Path real = StateDirectory.realPath(path);
                mounts.add(
                        !real.equals(path) && real.startsWith("/usr")
                                ? JailMount.link(real, name)
                                : JailMount.system(real, name));
            }
        }
        return mounts;
    }

    /** The mounts, outer ones first. Refuses an added path that is missing, or that would show a private place. */
    List<JailMount> mounts(List<Path> added) {
        List<JailMount> shown = systemDirectories();
        Stream.concat(ETC.stream().map(name -> Path.of("/etc", name)), versionedEtc())
                .filter(Files::exists)
                .forEach(path -> shown.add(JailMount.system(StateDirectory.realPath(path), path.toString())));
        added.forEach(path -> shown.add(extra(path.normalize())));

        var mounts = new LinkedHashSet<>(shown);
        for (JailMount mount : shown) {
            for (Secret secret : secrets) {
                if (mount.kind() != JailMount.Kind.LINK && secret.path().startsWith(mount.source())) {
                    cover(mount, secret).ifPresent(mounts::add);
                }
            }
        }
        return mounts.stream()
                .sorted(Comparator.comparingInt(mount -> Path.of(mount.target()).getNameCount()))
                .toList();
    }

    private static Stream<Path> versionedEtc() {
        return PrivateFiles.entries(Path.of("/etc")).stream()
                .filter(path ->
                        ETC_VERSIONED.matcher(path.getFileName().toString()).matches());
    }

    private JailMount extra(Path path) {
        if (Stream.concat(OWN.stream(), CLOSED.stream())
                        .anyMatch(own -> Path.of(own).startsWith(path))
                || CLOSED.stream().anyMatch(path::startsWith)) {
            throw refused(
                    path, "overlaps a directory that the sandbox has for itself. Name only what your tools need.");
        }
        if (!Files.exists(path)) {
            throw refused(path, "does not exist. Create it, or take it off the list.");
        }
        Path real = StateDirectory.realPath(path);
        // Refused and not covered, because the cover would fall off when the server makes its socket anew.
        for (Path socket : closedSockets) {
            if (socket.startsWith(real)) {
                throw refused(
                        path,
                        "shows the socket " + Text.quoted(socket.toString())
                                + ", which would be a way around the filtered network. Name only what your tools need.");
            }
        }
        for (Secret secret : secrets) {
            if (real.equals(secret.path())) {
                throw refused(path, "is " + secret.name() + ". Name only what your tools need.");
            }
            // Also on the way there: a command could aim a link in the workspace anywhere.
            for (Path step = path; secret.sealed() && step != null; step = step.getParent()) {
                if (StateDirectory.realPath(step).startsWith(secret.path())) {
                    throw refused(path, "lies in " + secret.name() + ". Move it elsewhere.");
                }
            }
        }
        if (Bubblewrap.AS_ROOT && Files.isDirectory(real) && closedToOthers(real)) {
            throw refused(path, "is closed to other users, and no sandbox is root. Open it with chmod o+rx.");
        }
        return new JailMount(JailMount.Kind.EXTRA, real, path.toString(), true);
    }

    private static Optional<JailMount> cover(JailMount mount, Secret secret) {
        if (secret.path().equals(mount.source())) {
            throw new MikanException(
                    Kind.DENIED,
                    mount.source() + " is " + secret.name()
                            + ", and also a system directory that sandboxes see. Choose another.");
        }
        Path hidden = mount.source();
        for (Path name : mount.source().relativize(secret.path())) {
            hidden = hidden.resolve(name);
            // Bubblewrap cannot mount below a directory that the sandbox's user cannot enter.
            if (Bubblewrap.AS_ROOT && closedToOthers(hidden)) {
                break;
            }
        }
        if (!Files.exists(hidden)) {
            return Optional.empty();
        }
        String target = Path.of(mount.target())
                .resolve(mount.source().relativize(hidden))
                .toString();
        return Optional.of(
                Files.isDirectory(hidden)
                        ? new JailMount(JailMount.Kind.MASK, hidden, target, true)
                        : JailMount.system(Path.of("/dev/null"), target));
    }

    private static boolean closedToOthers(Path path) {
        try {
            return !Files.getPosixFilePermissions(path).contains(PosixFilePermission.OTHERS_EXECUTE);
        } catch (IOException e) {
            return false;
        }
    }

    private static MikanException refused(Path path, String faultAndFix) {
        return new MikanException(
                Kind.INVALID, Text.quoted(path.toString()) + " in sandbox.local.readOnlyPaths " + faultAndFix);
    }
}
