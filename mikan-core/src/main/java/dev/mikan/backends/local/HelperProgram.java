package dev.mikan.backends.local;

import dev.mikan.internal.guest.relay.HelperBinaries;
import dev.mikan.internal.guest.relay.InstalledHelper;
import dev.mikan.spi.NetworkFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/** mikan's helper, as a program of the host. */
final class HelperProgram {
    static final String PROCESSOR = InstalledHelper.PROCESSOR;

    /** How the JDK reports ETXTBSY. */
    private static final Pattern BUSY = Pattern.compile("error(=|: )26\\b");

    private static final int MAX_ATTEMPTS = 200;
    private static final Duration PAUSE = Duration.ofMillis(10);

    private HelperProgram() {}

    static void requireProcessor() throws IOException {
        if (!NetworkFiles.PROCESSORS.contains(PROCESSOR)) {
            throw new IOException("there is no helper for the processor " + PROCESSOR);
        }
    }

    /** Writes it to this path, unless it is there already. */
    static Path write(Path program) throws IOException {
        requireProcessor();
        byte[] bytes = HelperBinaries.read(PROCESSOR);
        if (Files.isExecutable(program) && Arrays.equals(Files.readAllBytes(program), bytes)) {
            return program;
        }
        Files.deleteIfExists(program);
        Files.createFile(program, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        return Files.write(program, bytes);
    }

    /** A process that another thread started while the file was written has it open for a moment, so this retries. */
    static Process start(ProcessBuilder builder) throws IOException {
        builder.environment().clear();
        for (int attempt = 1; ; attempt++) {
            try {
                return builder.start();
            } catch (IOException e) {
                if (attempt == MAX_ATTEMPTS
                        || !BUSY.matcher(String.valueOf(e.getMessage())).find()) {
                    throw e;
                }
                LockSupport.parkNanos(PAUSE.toNanos());
            }
        }
    }
}
