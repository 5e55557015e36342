package dev.mikan.tools;

import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Writes the same bytes to several streams. */
final class Tee extends OutputStream {
    private final List<OutputStream> targets;

    Tee(OutputStream... targets) {
        this.targets = List.of(targets);
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (OutputStream target : targets) {
            target.write(bytes, offset, length);
        }
    }

    @Override
    public void close() throws IOException {
        for (OutputStream target : targets) {
            target.close();
        }
    }
}
