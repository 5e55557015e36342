package dev.mikan.backends.kubernetes;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.NetworkFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The {@link NetworkFiles} as they were when they were read, and the way to copy them into a pod, which cannot mount them.
 *
 * <p>Each file arrives whole or not at all, and the version is recorded last, so a copy that broke off is made again.
 * The sandbox can change its copies. That harms only itself: they hold no rule and no secret.
 */
final class NetworkFileCopies {
    /** A second copy of the bundle, for pods that mount it at {@link NetworkFiles#SYSTEM_BUNDLE}. */
    static final String MOUNTED_BUNDLE = ".system-bundle";

    private static final GuestScript CURRENT = GuestScript.load(NetworkFileCopies.class, "network-files-current.sh");
    private static final GuestScript RECEIVE = GuestScript.load(NetworkFileCopies.class, "receive-file.sh");
    private static final GuestScript FINISH = GuestScript.load(NetworkFileCopies.class, "finish-network-files.sh");
    private static final List<String> HELPERS =
            NetworkFiles.PROCESSORS.stream().map(NetworkFiles::helper).toList();

    private final Map<String, byte[]> files = new TreeMap<>();
    private final String version;

    NetworkFileCopies(Path stateDirectory) {
        for (Path file : PrivateFiles.entries(NetworkFiles.hostDirectory(stateDirectory))) {
            String name = file.getFileName().toString();
            boolean otherRelease = name.startsWith("helper-") && !HELPERS.contains(name);
            if (name.matches("\\w[\\w.-]*") && !otherRelease && Files.isRegularFile(file)) {
                PrivateFiles.read(file).ifPresent(content -> files.put(name, content));
            }
        }
        version = Hex.sha256(sums(files));
    }

    /** A script whose status says whether the pod has these files. It reads no input and prints nothing. */
    String check() {
        return CURRENT.text() + "mikan_files_current " + NetworkFiles.GUEST_DIRECTORY + " " + Command.quote(version);
    }

    /** Copies the files, unless the pod has them. */
    void update(PodScripts pod) {
        if (pod.ask(check()).isEmpty()) {
            copyTo(pod);
        }
    }

    /** Copies the files, with only the helper that this pod can run. */
    void copyTo(PodScripts pod) {
        String helper = NetworkFiles.helper(processor(pod));
        var sent = new TreeMap<>(files);
        sent.keySet().removeIf(name -> HELPERS.contains(name) && !name.equals(helper));
        sent.forEach((name, content) -> send(pod, name, content, name.equals(helper)));
        Command finish = FINISH.with(
                NetworkFiles.GUEST_DIRECTORY,
                version,
                sums(sent),
                NetworkFiles.BUNDLE,
                NetworkFiles.SYSTEM_BUNDLE,
                MOUNTED_BUNDLE);
        pod.require("record the network's files", finish.script());
    }

    /** Stores one file in the pod's {@link NetworkFiles#GUEST_DIRECTORY}. */
    static void send(PodScripts pod, String name, byte[] content, boolean executable) {
        Command receive = RECEIVE.with(
                NetworkFiles.GUEST_DIRECTORY, name, String.valueOf(content.length), executable ? "555" : "444");
        pod.feed("write " + NetworkFiles.GUEST_DIRECTORY + "/" + name, receive.script(), content);
    }

    /** One of {@link NetworkFiles#PROCESSORS}. */
    static String processor(PodScripts pod) {
        String processor = pod.require("run uname", "uname -m");
        if (!NetworkFiles.PROCESSORS.contains(processor)) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    "A filtered network needs the processor " + String.join(" or ", NetworkFiles.PROCESSORS)
                            + ", and the pod " + pod.pod() + " has " + Text.quoted(processor)
                            + ". Choose other nodes with sandbox.kubernetes.nodeSelector.");
        }
        return processor;
    }

    /** In the format of sha256sum. */
    private static String sums(Map<String, byte[]> files) {
        var lines = new StringBuilder();
        files.forEach((name, content) ->
                lines.append(Hex.sha256(content)).append("  ").append(name).append('\n'));
        return lines.toString();
    }
}
