package dev.mikan.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** A {@code .sh} resource that is sent to guests. */
public final class GuestScript {
    private final String text;

    private GuestScript(String text) {
        this.text = text;
    }

    /** Loads a resource that lies beside {@code owner}. Its comment lines and indentation are left out. */
    public static GuestScript load(Class<?> owner, String name) {
        try (InputStream in = requireNonNull(owner.getResourceAsStream(name), name)) {
            var text = new StringBuilder();
            for (String line : new String(in.readAllBytes(), UTF_8).split("\n", -1)) {
                String code = line.strip();
                if (!code.isEmpty() && !code.startsWith("#")) {
                    text.append(code).append('\n');
                }
            }
            return new GuestScript(text.toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Defines {@code mikan_end_tree}, which ends a process tree. */
    public static GuestScript processTree() {
        return load(GuestScript.class, "process-tree.sh");
    }

    /** This script, followed by another. */
    public GuestScript then(GuestScript next) {
        return new GuestScript(text + next.text);
    }

    /** The script with its positional parameters set. They travel on the stream, not in an argument list. */
    public Command with(String... parameters) {
        var call = new StringBuilder("set --");
        for (String parameter : parameters) {
            call.append(' ').append(Command.quote(parameter));
        }
        return Command.of(call.append('\n').append(text).toString());
    }

    /** The script as it is sent. */
    public String text() {
        return text;
    }
}
