package dev.mikan.tools;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.Sandbox;
import dev.mikan.SecretMask;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One call of a tool. Its thread is interrupted when the caller cancels.
 *
 * @param content the argument of that name, if the tool has one
 * @param describeProgress takes a source of the latest line of output
 * @param patience how long the client is sure to wait for the reply
 */
record ToolCall(
        Sandbox sandbox,
        RequestFields arguments,
        ToolContent content,
        SecretMask mask,
        Consumer<Supplier<String>> describeProgress,
        Duration patience) {
    private static final Duration MAX_WAIT = Duration.ofMinutes(10);

    /** A tool's work. */
    @FunctionalInterface
    interface Handler {
        ToolResult handle(ToolCall call) throws IOException;

        /** The tool's definition for one sandbox. */
        default ToolDefinition describe(ToolDefinition general, Sandbox sandbox) {
            return general;
        }

        /** Whether a model is told of the tool in this sandbox. If not, {@link #handle} refuses and says why. */
        default boolean isOffered(Sandbox sandbox) {
            return true;
        }
    }

    /** False only if the mode is known to lack it. With unreadable settings the tools are still listed, and a call says why it fails. */
    static boolean mayHave(Sandbox sandbox, Capability capability) {
        try {
            return sandbox.config().capabilities().contains(capability);
        } catch (MikanException e) {
            return true;
        }
    }

    /** The argument {@code wait}, shortened so that the reply comes before the client can give up. */
    Optional<Duration> waitLimit() {
        return arguments
                .seconds("wait")
                .map(wait -> Collections.min(List.of(wait, MAX_WAIT, patience.minus(patience.dividedBy(10)))));
    }

    /** A successful reply, with secrets masked. */
    ToolResult done(String text) {
        return ToolResult.of(mask.apply(text), false);
    }
}
