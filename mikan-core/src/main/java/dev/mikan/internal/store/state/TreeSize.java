package dev.mikan.internal.store.state;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The disk that a tree takes, which a guest made and may still be changing. It asks {@code du}, because Java cannot read how
 * many blocks a file has. That follows no link, counts a file with several names once, and goes on past what it cannot read.
 */
public final class TreeSize {
    public static final Duration TIMEOUT = Duration.ofMinutes(1);

    private static final Pattern KIBIBYTES = Pattern.compile("(\\d{1,14})\\s");

    private record Answer(OptionalLong bytes, boolean complete) {}

    private TreeSize() {}

    /** In bytes, and 0 if no directory is there. */
    public static long of(Path directory) throws IOException {
        if (!Files.isDirectory(directory, NOFOLLOW_LINKS)) {
            return 0;
        }
        Answer plain = du(List.of(), directory);
        long bytes = plain.bytes().orElse(-1);
        if (!plain.complete() && StateDirectory.userId() != 0) {
            try {
                // As root of a user namespace, it can enter this user's directories after a "chmod 000".
                bytes = Math.max(
                        bytes, du(List.of("unshare", "-r"), directory).bytes().orElse(-1));
            } catch (IOException e) {
                // This system has no such namespaces, so the first answer stands.
            }
        }
        if (bytes < 0 && Files.isDirectory(directory, NOFOLLOW_LINKS)) {
            throw new IOException("du gave no size");
        }
        return Math.max(bytes, 0);
    }

    /** The bytes in the answer of {@code du -sk}. */
    public static OptionalLong parse(String answer) {
        Matcher number = KIBIBYTES.matcher(answer);
        return number.lookingAt() ? OptionalLong.of(Long.parseLong(number.group(1)) << 10) : OptionalLong.empty();
    }

    private static Answer du(List<String> prefix, Path directory) throws IOException {
        var command = new ArrayList<>(prefix);
        command.addAll(List.of("du", "-skP", directory.toAbsolutePath().toString()));
        Process du = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try (InputStream answer = du.getInputStream()) {
            if (!du.waitFor(TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
                throw new IOException("counting its files took more than " + TIMEOUT.toSeconds() + " s");
            }
            return new Answer(parse(new String(answer.readNBytes(32), ISO_8859_1)), du.exitValue() == 0);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("it was interrupted", e);
        } finally {
            du.destroyForcibly();
        }
    }
}
