package dev.mikan.internal.guest.relay;

import dev.mikan.spi.NetworkFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** The builds of the helper, which {@code helper/build} makes. */
public final class HelperBinaries {
    private HelperBinaries() {}

    /** The program for one of {@link NetworkFiles#PROCESSORS}. */
    public static byte[] read(String processor) {
        if (!NetworkFiles.PROCESSORS.contains(processor)) {
            throw new IllegalArgumentException("there is no helper for the processor " + processor);
        }
        try (InputStream program = HelperBinaries.class.getResourceAsStream("helper-" + processor)) {
            if (program == null) {
                throw new IllegalStateException("this build of mikan lacks the helper for " + processor);
            }
            return program.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
