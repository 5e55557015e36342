package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.Output;
import dev.mikan.OutputListener;
import dev.mikan.internal.util.Hex;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.util.regex.Pattern;

/**
 * Makes {@code cd} last from one console line to the next, although each runs in a fresh shell. A line that mentions
 * {@code cd} gets an exit trap, which reports the shell's directory on stderr between NULs; the report is taken out
 * before the output is shown. Other lines run exactly as typed.
 */
final class CurrentDirectory {
    private static final Pattern MENTIONS_CD = Pattern.compile("\\bcd\\b");
    private static final int MAX_REPORT_BYTES = 8192;

    private final String start;
    private volatile String path;
    private volatile String previous;

    CurrentDirectory(String start) {
        this.start = start;
        this.path = start;
        this.previous = start;
    }

    String path() {
        return path;
    }

    /** Goes back to the starting directory, and returns whether the directory changed. */
    boolean goBackToStart() {
        boolean changed = !path.equals(start);
        path = start;
        return changed;
    }

    Watch watch(String line, OutputListener target) {
        return new Watch(line, target);
    }

    /** One line's command, and the listener for its output. Close it when the command has ended. */
    final class Watch implements OutputListener, Closeable {
        private final String token = Hex.random(8);
        private final byte[] mark = ("\0" + token).getBytes(UTF_8);
        private final ByteArrayOutputStream held = new ByteArrayOutputStream();
        private final String line;
        private final OutputListener target;

        private Watch(String line, OutputListener target) {
            this.line = line;
            this.target = target;
        }

        Command command() {
            String report = "printf '\\000%s%s\\000' " + token + " \"$PWD\" >&2";
            String prelude = "OLDPWD=" + Command.quote(previous) + "; trap " + Command.quote(report) + " EXIT; ";
            Command command = Command.of(MENTIONS_CD.matcher(line).find() ? prelude + line : line);
            return path.equals(start) ? command : command.withCwd(path);
        }

        @Override
        public void onOutput(Output stream, byte[] bytes) throws IOException {
            target.onOutput(stream, stream == Output.STDERR ? withoutReport(bytes) : bytes);
        }

        /**
         * Removes the trap's report from stderr. Bytes that may be the start of it are held back until that is clear.
         */
        private byte[] withoutReport(byte[] bytes) {
            var shown = new ByteArrayOutputStream(bytes.length);
            for (byte next : bytes) {
                int count = held.size();
                if (count >= mark.length && next == 0) {
                    moveTo(new String(held.toByteArray(), mark.length, count - mark.length, UTF_8));
                    held.reset();
                } else if (count < mark.length ? next == mark[count] : count < MAX_REPORT_BYTES) {
                    held.write(next);
                } else {
                    shown.writeBytes(held.toByteArray());
                    held.reset();
                    (next == 0 ? held : shown).write(next);
                }
            }
            return shown.toByteArray();
        }

        private void moveTo(String reported) {
            if (reported.startsWith("/") && !reported.equals(path)) {
                previous = path;
                path = reported;
            }
        }

        @Override
        public void close() throws IOException {
            target.onOutput(Output.STDERR, held.toByteArray());
        }
    }
}
