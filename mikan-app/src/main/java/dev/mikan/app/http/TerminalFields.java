package dev.mikan.app.http;

import dev.mikan.Outcome;
import dev.mikan.Terminal;
import dev.mikan.TerminalSize;
import dev.mikan.app.http.Problem.Code;
import dev.mikan.internal.util.RequestFields;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The JSON of terminals, which their routes and their streams share. */
final class TerminalFields {
    private TerminalFields() {}

    static Map<String, @Nullable Object> of(Terminal terminal) {
        TerminalSize size = terminal.size();
        var fields = new LinkedHashMap<String, @Nullable Object>();
        fields.put("id", terminal.id());
        fields.put("command", terminal.command());
        fields.put("cols", size.columns());
        fields.put("rows", size.rows());
        fields.put("started", terminal.started().toString());
        putState(fields, terminal.outcome());
        return fields;
    }

    static Map<String, @Nullable Object> screen(Terminal terminal) {
        // The outcome is read first, so that a screen that says "not running" is the final one.
        Optional<Outcome> outcome = terminal.outcome();
        var fields = new LinkedHashMap<String, @Nullable Object>();
        fields.put("text", terminal.screen().text());
        putState(fields, outcome);
        return fields;
    }

    static void putOutcome(Map<String, @Nullable Object> fields, Outcome outcome) {
        fields.put("outcome", outcome.label());
        fields.put("exitCode", outcome instanceof Outcome.Exited exited ? exited.code() : null);
        if (outcome instanceof Outcome.Lost lost) {
            fields.put("reason", lost.reason());
        }
    }

    /** Reads {@code cols} and {@code rows}. One that is left out is taken from {@code otherwise}. */
    static TerminalSize size(RequestFields body, TerminalSize otherwise) {
        return new TerminalSize(
                dimension(body, "cols", otherwise.columns()), dimension(body, "rows", otherwise.rows()));
    }

    static void resize(Terminal terminal, RequestFields body) {
        if (!body.has("cols") && !body.has("rows")) {
            throw new Problem(Code.INVALID, "Nothing to set. Give cols, rows or both, such as {\"cols\": 120}.");
        }
        terminal.resize(size(body, terminal.size()));
    }

    private static int dimension(RequestFields body, String name, int otherwise) {
        return Math.clamp(body.count(name, TerminalSize.MIN).orElse((long) otherwise), 0, Integer.MAX_VALUE);
    }

    private static void putState(Map<String, @Nullable Object> fields, Optional<Outcome> outcome) {
        fields.put("running", outcome.isEmpty());
        outcome.ifPresentOrElse(end -> putOutcome(fields, end), () -> fields.put("exitCode", null));
    }
}
