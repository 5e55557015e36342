package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.MikanException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Optional;
import org.jline.utils.Signals;

/** Lines from a pipe or a file, with no prompt. */
final class PipedLines implements LineSource {
    private final InputStream input;
    private int number;

    PipedLines(InputStream input) {
        this.input = input;
    }

    @Override
    public Optional<String> read(String prompt) throws IOException {
        number++;
        var line = new ByteArrayOutputStream();
        int next;
        while ((next = input.read()) >= 0 && next != '\n') {
            if (line.size() > Command.MAX_BYTES) {
                throw new MikanException(
                        MikanException.Kind.TOO_LARGE,
                        "Line " + number + " is over the limit of 1 MiB. Write it to a file and run that.");
            }
            line.write(next);
        }
        return next < 0 && line.size() == 0 ? Optional.empty() : Optional.of(decode(line.toByteArray()));
    }

    private String decode(byte[] bytes) {
        try {
            String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            int start = number == 1 && text.startsWith("\uFEFF") ? 1 : 0;
            return text.substring(start, text.endsWith("\r") ? text.length() - 1 : text.length());
        } catch (CharacterCodingException e) {
            throw new MikanException(
                    MikanException.Kind.INVALID, "Line " + number + " is not valid UTF-8. Save the input as UTF-8.", e);
        }
    }

    @Override
    public boolean isInteractive() {
        return false;
    }

    @Override
    public void onInterrupt(Runnable action) {
        Signals.register("INT", action);
    }

    @Override
    public void close() {}
}
