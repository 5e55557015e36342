package dev.mikan;

import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A program on a pseudo-terminal in a sandbox. Safe for use from many threads. All of its processes end when the program
 * does, when the terminal is closed, and when mikan dies.
 *
 * <p>Input and output count as use of the sandbox, and so does being {@linkplain #attach() attached}.
 */
public interface Terminal extends AutoCloseable {
    /** The most attachments at once. One more is {@link MikanException.Kind#BUSY}. */
    int MAX_ATTACHMENTS = 8;

    String id();

    /** The process id of its program, as the sandbox sees it. */
    long pid();

    /** What it runs, with vault values masked. Empty for the shell. */
    String command();

    Instant started();

    TerminalSize size();

    /**
     * Types these bytes. Enter is {@code \r}. It waits while the program leaves much input unread.
     *
     * @throws MikanException {@code CONFLICT} if the program has ended, and {@code BUSY} if it has taken nothing for 10 s.
     *     The message says how many of the bytes were typed.
     */
    void write(byte[] bytes);

    /** Types this text, as UTF-8. */
    void write(String text);

    /**
     * Presses keys by name, such as {@code Enter}, {@code Up}, {@code F5}, {@code C-c}, {@code M-x} or one character. If a
     * name is unknown, none is pressed.
     */
    void press(List<String> keys);

    /** Changes the size, and tells the program. */
    void resize(TerminalSize size);

    /** The screen as a person would see it. It stays when the program has ended. */
    TerminalScreen screen();

    /** The screen with vault values masked, also those that wrap, or that have left the vault since it was opened. */
    TerminalScreen maskedScreen();

    /** How many bytes the program has written so far. */
    long outputBytes();

    /**
     * Waits until the program has written more than {@code offset} bytes or has ended, but no longer than {@code limit}.
     * An interrupt ends the wait, and the thread stays interrupted.
     *
     * @return {@link #outputBytes()}
     */
    long awaitOutput(long offset, Duration limit);

    /** Empty while it runs. {@link Outcome.Cancelled} if it was closed, and {@link Outcome.Lost} if its sandbox went. */
    Optional<Outcome> outcome();

    /** Waits for the {@link #outcome()}. An interrupt ends the wait, and the thread stays interrupted. */
    Optional<Outcome> await(Duration limit);

    /**
     * Follows the raw output, for a real terminal that a person looks at. It begins with up to 128 KiB of earlier output.
     * While there is an attachment, that terminal must answer the program's questions, such as for the cursor's place.
     */
    Attachment attach();

    /** Ends its processes, waits up to 5 s for that, and takes it off the list. Closing again does no harm. */
    @Override
    void close();

    /** One reader of a terminal's output. If it does not read, the program is slowed and nothing is dropped. */
    interface Attachment extends AutoCloseable {
        Terminal terminal();

        /** It ends after the program's last byte, when the {@link Terminal#outcome()} is known, or at {@link #close()}. */
        InputStream output();

        /** Stops following. The terminal goes on. */
        @Override
        void close();
    }
}
