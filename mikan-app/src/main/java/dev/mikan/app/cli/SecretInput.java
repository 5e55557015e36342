package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Reads credentials from a prompt, stdin or a file, and never more than a vault could hold. */
final class SecretInput {
    private SecretInput() {}

    /** A variable's value, from a hidden prompt or from stdin less one final newline. Empty if the user cancelled. */
    static Optional<String> value(EnvName name) throws IOException {
        if (Streams.stdinIsTerminal()) {
            try (TerminalLines terminal = TerminalLines.open()) {
                return terminal.readHidden("Value of " + name + " (not shown): ")
                        .filter(typed -> !typed.isEmpty());
            }
        }
        int maxBytes = EnvName.MAX_VALUE_BYTES + "\r\n".length();
        byte[] bytes = System.in.readNBytes(maxBytes + 1);
        if (bytes.length > maxBytes) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    "The value of " + name + " is over the limit of 128,000 bytes. Store it with 'mikan vault put'.");
        }
        // An unset shell variable or a failed command upstream must not wipe a stored credential.
        if (bytes.length == 0) {
            throw new MikanException(
                    Kind.INVALID,
                    "There was nothing on stdin, so " + name
                            + " is unchanged. To store an empty value, pipe in 'echo'.");
        }
        try {
            String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            return Optional.of(text.replaceFirst("\r?\n\\z", ""));
        } catch (CharacterCodingException e) {
            throw new MikanException(
                    Kind.INVALID,
                    "The value of " + name + " is not UTF-8. Store binary data with 'mikan vault put'.",
                    e);
        }
    }

    static boolean isStdin(Path file) {
        return file.toString().equals("-");
    }

    static String describe(Path file) {
        return isStdin(file) ? "stdin" : file.toString();
    }

    static byte[] file(Path file) {
        if (Files.isDirectory(file)) {
            throw new MikanException(Kind.INVALID, Text.quoted(describe(file)) + " is a directory. Name one file.");
        }
        try (InputStream input = isStdin(file) ? System.in : Files.newInputStream(file)) {
            byte[] content = input.readNBytes(Vault.MAX_FILE_BYTES + 1);
            if (content.length > Vault.MAX_FILE_BYTES) {
                throw new MikanException(
                        Kind.TOO_LARGE,
                        Text.quoted(describe(file))
                                + " is over the limit of 10 MiB. Put large files in the workspace.");
            }
            return content;
        } catch (IOException e) {
            throw new MikanException(Kind.INVALID, "Could not read the file: " + Text.clause(e) + ".", e);
        }
    }
}
