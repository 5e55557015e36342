package dev.mikan;

import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;

/** A signal for a command or a job. Later releases may add more, so give a switch a default. */
public enum Signal {
    HUP,
    INT,
    QUIT,
    KILL,
    USR1,
    USR2,
    TERM;

    /** Reads a name such as {@code INT}, {@code SIGINT} or {@code int}. */
    public static Signal parse(String name) {
        String plain = name.strip().toUpperCase(Locale.ROOT).replaceFirst("^SIG", "");
        return Arrays.stream(values())
                .filter(signal -> signal.name().equals(plain))
                .findFirst()
                .orElseThrow(() -> new MikanException(
                        MikanException.Kind.INVALID,
                        "That is not a signal that mikan sends. Use one of "
                                + Arrays.stream(values()).map(Signal::name).collect(Collectors.joining(", ")) + "."));
    }
}
