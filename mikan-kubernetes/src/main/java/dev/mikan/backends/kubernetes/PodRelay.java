package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.Output;
import dev.mikan.spi.NetworkFiles;
import dev.mikan.spi.RelayConnector;
import dev.mikan.spi.ShellConnector.Channel;
import dev.mikan.spi.ShellConnector.Receiver;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Starts the helper in a pod, on an exec stream of its own. When that stream ends for any reason, the runtime closes the
 * helper's stdin, which ends the helper.
 *
 * <p>The pod's copy of the helper may be stale or damaged. So that the usual case costs one exec, the shell checks the
 * files itself, and prints one byte before it becomes the helper. If it ends without that byte, the files are copied again.
 */
final class PodRelay implements RelayConnector {
    private static final long CHECK_SECONDS = 30;

    private final Cluster cluster;
    private final Supplier<String> pod;
    private final Path stateDirectory;

    /** The {@link #bundleVersion} when the pod was last known to have the files. */
    private volatile String copied = "";

    PodRelay(Cluster cluster, Supplier<String> pod, Path stateDirectory) {
        this.cluster = cluster;
        this.pod = pod;
        this.stateDirectory = stateDirectory;
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        String version = bundleVersion();
        var files = new NetworkFileCopies(stateDirectory);
        var shells = new PodShells(cluster, pod);
        var checked = new AfterFirstByte(receiver);
        Channel channel =
                shells.exec(checked, "sh", "-c", files.check() + " || exit; echo; " + NetworkFiles.relayScript());
        if (!checked.await()) {
            channel.close();
            inPod(files::copyTo);
            channel = shells.exec(receiver, "sh", "-c", NetworkFiles.relayScript());
        }
        copied = version;
        return channel;
    }

    @Override
    public synchronized void refreshFiles() throws IOException {
        String version = bundleVersion();
        if (!version.equals(copied)) {
            inPod(new NetworkFileCopies(stateDirectory)::update);
            copied = version;
        }
    }

    /** Only the roots change while mikan runs, and the bundle is the last of their files to be written. */
    private String bundleVersion() {
        File bundle = NetworkFiles.hostDirectory(stateDirectory)
                .resolve(NetworkFiles.BUNDLE)
                .toFile();
        return bundle.length() + " " + bundle.lastModified();
    }

    private void inPod(Consumer<PodScripts> work) throws IOException {
        try (var scripts = new PodScripts(cluster, pod.get())) {
            work.accept(scripts);
        } catch (MikanException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    /** Passes on all that follows the first byte of stdout, and nothing at all if that byte does not come in time. */
    private static final class AfterFirstByte implements Receiver {
        private final Receiver next;
        private final CompletableFuture<Boolean> came = new CompletableFuture<>();

        AfterFirstByte(Receiver next) {
            this.next = next;
        }

        boolean await() {
            return came.completeOnTimeout(false, CHECK_SECONDS, TimeUnit.SECONDS)
                    .join();
        }

        @Override
        public void onBytes(Output stream, byte[] bytes, int offset, int length) {
            int skipped = stream == Output.STDOUT && came.complete(true) ? 1 : 0;
            if (came.getNow(false) && length > skipped) {
                next.onBytes(stream, bytes, offset + skipped, length - skipped);
            }
        }

        @Override
        public void onClosed(String reason) {
            came.complete(false);
            if (came.join()) {
                next.onClosed(reason);
            }
        }
    }
}
