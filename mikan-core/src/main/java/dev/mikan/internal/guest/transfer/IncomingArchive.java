package dev.mikan.internal.guest.transfer;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.tar.TarReader;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Takes what a sandbox's tar writes, and remembers why it stopped doing so. */
final class IncomingArchive extends OutputStream {
    private final TarReader reader;
    private volatile @Nullable MikanException failure;

    IncomingArchive(Unpacker unpacker) {
        this.reader = new TarReader(unpacker);
    }

    /** Why writing failed, which says more than the command that it cut off. */
    Optional<MikanException> failure() {
        return Optional.ofNullable(failure);
    }

    synchronized void checkWhole() {
        try {
            reader.checkWhole();
        } catch (IOException e) {
            throw failure().orElseGet(() -> damaged(e));
        }
    }

    @Override
    public void write(int oneByte) throws IOException {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
        if (failure == null) {
            try {
                reader.write(bytes, offset, length);
                return;
            } catch (IOException e) {
                failure = damaged(e);
            } catch (MikanException e) {
                failure = e;
            }
        }
        throw new IOException(failure);
    }

    private static MikanException damaged(IOException cause) {
        return new MikanException(
                Kind.UNAVAILABLE,
                "Could not pull, because the sandbox's archive cannot be read: " + Text.reason(cause)
                        + ". Check its tar.",
                cause);
    }
}
