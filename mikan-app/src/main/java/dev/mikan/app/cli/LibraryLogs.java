package dev.mikan.app.cli;

import dev.mikan.app.preview.PreviewOrigins;
import dev.mikan.internal.util.Text;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/** Shows what the servers' libraries log as mikan's own lines: warnings and worse, on stderr. */
final class LibraryLogs extends Handler {
    private LibraryLogs() {}

    static void install() {
        LogManager.getLogManager().reset();
        Logger root = Logger.getLogger("");
        root.setLevel(Level.WARNING);
        root.addHandler(new LibraryLogs());
    }

    @Override
    public void publish(LogRecord entry) {
        Throwable failure = entry.getThrown();
        String message = new SimpleFormatter().formatMessage(entry) + (failure == null ? "" : ": " + failure);
        Streams.say((entry.getLevel().equals(Level.WARNING) ? "warning: " : "error: ")
                + Text.line(PreviewOrigins.withoutSecrets(message)));
        if (failure != null && System.getenv("MIKAN_DEBUG") != null) {
            failure.printStackTrace(System.err);
        }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
}
