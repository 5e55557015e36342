package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Optional;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.reader.impl.DefaultParser;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;

/** Lines that a person types, with editing. The history is kept in memory only, because lines may hold secrets. */
final class TerminalLines implements LineSource {
    private final Terminal terminal;
    private final LineReader reader;

    private TerminalLines(Terminal terminal) {
        this.terminal = terminal;
        // Pass the line to the sandbox's shell unchanged: expand no '!' and drop no backslash.
        this.reader = LineReaderBuilder.builder()
                .terminal(terminal)
                .parser(new DefaultParser().escapeChars(null).quoteChars(new char[0]))
                .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true)
                .option(LineReader.Option.INSERT_TAB, true)
                .build();
    }

    /** Prompts go to stderr if that is a terminal, so that stdout can be redirected. */
    static TerminalLines open() throws IOException {
        return new TerminalLines(TerminalBuilder.builder()
                .system(true)
                .systemOutput(TerminalBuilder.SystemOutput.SysErrOrSysOut)
                .encoding(UTF_8)
                .dumb(true)
                .build());
    }

    /** Ctrl-C drops what was typed so far. */
    @Override
    public Optional<String> read(String prompt) {
        try {
            return Optional.of(reader.readLine(prompt.replace("%", "%%")));
        } catch (UserInterruptException dropped) {
            return Optional.of("");
        } catch (EndOfFileException end) {
            return Optional.empty();
        }
    }

    /** Reads a line and shows none of it. Gives nothing after Ctrl-C or Ctrl-D. */
    Optional<String> readHidden(String prompt) {
        try {
            return Optional.of(reader.readLine(prompt, '\0'));
        } catch (UserInterruptException | EndOfFileException givenUp) {
            return Optional.empty();
        }
    }

    @Override
    public boolean isInteractive() {
        return true;
    }

    @Override
    public void onInterrupt(Runnable action) {
        terminal.handle(Terminal.Signal.INT, signal -> action.run());
    }

    @Override
    public void close() throws IOException {
        terminal.close();
    }
}
