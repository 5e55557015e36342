package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.mikan.internal.guest.MountPoints;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.OwnUser;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Network;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.Spares;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** All that one sandbox is made of. */
record JailSpec(List<JailMount> mounts, Map<String, String> environment, boolean offline) {
    static final String HOME = "/home/sandbox";
    static final String CREDENTIALS = "/run/mikan/credentials";
    static final String HOSTNAME = "sandbox";

    /** Where the sandbox sees, read-only, the directory that holds its own files for {@code /etc}, and any {@link NamedPipes}. */
    static final String RUNTIME = "/run/mikan/local";

    static final String SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /** The ids that commands see, which are mikan's own. */
    static final int UID = StateDirectory.userId();

    static final long GID = OwnUser.GID;

    private static final String RESOLV_CONF = "/etc/resolv.conf";
    private static final String USER = UID == 0 ? "root" : "sandbox";

    /** Lays out a conversation's sandbox, and writes its files for {@code /etc} into {@code runtime}. */
    static JailSpec prepare(MachineSpec spec, BackendContext context, Path runtime, Optional<Cgroup> group) {
        boolean offline = spec.network() != Network.BRIDGE;
        var mounts = new ArrayList<>(new HostView(context, spec.network())
                .mounts(spec.options(LocalOptions.class).readOnlyPaths()));
        String path = path(context.environment().getOrDefault("PATH", ""), mounts);
        if (spec.network() == Network.FILTERED) {
            showNetworkFiles(StateDirectory.realPath(NetworkFiles.hostDirectory(context.stateDirectory())), mounts);
        }

        etcFiles(offline).forEach((name, text) -> {
            if (mounts.stream().noneMatch(mount -> mount.target().equals("/etc/" + name))) {
                write(runtime.resolve(name), text);
                mounts.add(JailMount.link(Path.of(RUNTIME, name), "/etc/" + name));
            }
        });
        // As in a container, so that mikan's shells can count memory kills, and Java or Node can size themselves.
        group.ifPresent(own -> mounts.add(JailMount.system(own.path(), Cgroup.ROOT.toString())));
        mounts.add(JailMount.own(runtime, RUNTIME, true));
        mounts.add(JailMount.own(
                InstalledHelper.directory(context.stateDirectory()), InstalledHelper.GUEST_DIRECTORY, true));
        mounts.add(JailMount.own(StateDirectory.realPath(spec.placement().home()), HOME, false));
        mounts.add(JailMount.own(StateDirectory.realPath(spec.placement().credentials()), CREDENTIALS, true));
        if (Spares.isSpare(spec.placement().key()) && MountPoints.needRenaming(spec)) {
            MachineSpec.Mount points = mountPoints(runtime).create(spec);
            mounts.add(JailMount.own(points.source(), points.target(), true));
        }
        spec.mounts().forEach(mount -> mounts.add(JailMount.own(mount.source(), mount.target(), mount.readOnly())));
        return new JailSpec(
                mounts, Map.of("HOME", HOME, "USER", USER, "LOGNAME", USER, "PATH", path, "LANG", "C.UTF-8"), offline);
    }

    /** A spare's {@code /workspace}, given the directory that it sees at {@link #RUNTIME}. */
    static MountPoints mountPoints(Path runtime) {
        return new MountPoints(runtime.resolveSibling("workspace"));
    }

    private static void showNetworkFiles(Path files, List<JailMount> mounts) {
        systemBundle(mounts)
                .ifPresent(target -> mounts.add(JailMount.own(files.resolve(NetworkFiles.BUNDLE), target, true)));
        mounts.add(JailMount.own(files, NetworkFiles.GUEST_DIRECTORY, true));
        mounts.removeIf(mount -> mount.target().equals(RESOLV_CONF));
        mounts.add(JailMount.link(Path.of(NetworkFiles.GUEST_DIRECTORY, NetworkFiles.RESOLV_CONF), RESOLV_CONF));
    }

    /**
     * Where to mount the trusted roots, so that they are read at the usual path. The host's directory is read-only, so if
     * the file is missing there, programs have only the variables that name the bundle.
     */
    private static Optional<String> systemBundle(List<JailMount> mounts) {
        Path usual = Path.of(NetworkFiles.SYSTEM_BUNDLE);
        if (Files.isRegularFile(usual, NOFOLLOW_LINKS)
                || mounts.stream().noneMatch(mount -> usual.startsWith(mount.target()))) {
            return Optional.of(usual.toString());
        }
        // On Arch and Fedora it is a link, and no mount can cover a link itself.
        Path real = StateDirectory.realPath(usual);
        boolean shown =
                mounts.stream().anyMatch(mount -> real.startsWith(mount.source()) && real.startsWith(mount.target()));
        return shown && Files.isRegularFile(real) ? Optional.of(real.toString()) : Optional.empty();
    }

    /** The host's search path, as far as the sandbox sees it, and then the usual directories. */
    private static String path(String hostPath, List<JailMount> mounts) {
        Stream<String> seen = Stream.of(hostPath.split(":", -1))
                .filter(entry -> mounts.stream().anyMatch(mount -> (entry + "/").startsWith(mount.target() + "/")));
        return Stream.concat(seen, Stream.of(SYSTEM_PATH.split(":", -1)))
                .distinct()
                .collect(Collectors.joining(":"));
    }

    private static Map<String, String> etcFiles(boolean offline) {
        return Map.of(
                "passwd",
                USER + ":x:" + UID + ":" + GID + "::" + HOME + ":/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
                "group",
                USER + ":x:" + GID + ":\nnogroup:x:65534:\n",
                "nsswitch.conf",
                "passwd: files\ngroup: files\nhosts: files dns\n",
                "gitconfig",
                "[safe]\n\tdirectory = *\n",
                "hostname",
                HOSTNAME + "\n",
                "hosts",
                "127.0.0.1 localhost " + HOSTNAME + "\n::1 localhost\n" + (offline ? "" : hostFile("hosts")),
                "resolv.conf",
                offline ? "" : hostFile("resolv.conf"));
    }

    private static String hostFile(String name) {
        return PrivateFiles.read(Path.of("/etc", name))
                .map(bytes -> new String(bytes, UTF_8))
                .orElse("");
    }

    /** With no fsync, because the file does not outlast the sandbox. */
    private static void write(Path file, String text) {
        try {
            Files.writeString(file, text);
        } catch (IOException e) {
            throw PrivateFiles.failure("write", file, e);
        }
    }
}
