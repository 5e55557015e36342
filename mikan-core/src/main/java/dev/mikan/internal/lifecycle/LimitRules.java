package dev.mikan.internal.lifecycle;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Which limits may be asked for, and which can be had. */
final class LimitRules {
    private LimitRules() {}

    /** The most that a request may ask for. */
    static Limits ceiling(Settings settings, Limits capacity) {
        return settings.max().or(settings.boost()).or(settings.limits()).or(capacity);
    }

    /** Reads an agent's request, and refuses one outside {@code sandbox.max} with the range that is allowed. */
    static Limits request(@Nullable String cpus, @Nullable String memory, Settings settings, Limits capacity) {
        Limits most = ceiling(settings, capacity);
        String allowed = " Ask for " + Limits.formatCpus(Limits.MIN_CPUS)
                + (most.cpus().isPresent()
                        ? " to " + Limits.formatCpus(most.cpus().getAsDouble())
                        : " or more")
                + " CPUs and " + Limits.formatMemory(Limits.MIN_MEMORY_BYTES)
                + (most.memoryBytes().isPresent()
                        ? " to " + Limits.formatMemory(most.memoryBytes().getAsLong())
                        : " or more")
                + " of memory.";
        if (cpus == null && memory == null) {
            throw new MikanException(Kind.INVALID, "Neither cpus nor memory was given." + allowed);
        }
        Limits asked = Limits.NONE;
        if (cpus != null) {
            asked = asked.withCpus(within(
                    cpus,
                    "CPU",
                    allowed,
                    Limits::parseCpus,
                    count -> count <= most.cpus().orElse(count)));
        }
        if (memory != null) {
            asked = asked.withMemoryBytes(within(
                    memory,
                    "memory",
                    allowed,
                    Limits::parseMemory,
                    bytes -> bytes <= most.memoryBytes().orElse(bytes)));
        }
        return asked;
    }

    private static <T> T within(
            String text, String what, String allowed, Function<String, T> parse, Predicate<T> fits) {
        String refusal = Text.quoted(text) + " is not an allowed " + what + " limit." + allowed;
        T value;
        try {
            value = parse.apply(text);
        } catch (MikanException e) {
            throw new MikanException(Kind.INVALID, refusal, e);
        }
        if (!fits.test(value)) {
            throw new MikanException(Kind.INVALID, refusal);
        }
        return value;
    }

    /** Lowers the CPUs to the engine's count, and says so. */
    static Limits capped(Limits wanted, Supplier<Limits> capacity, Consumer<String> notices) {
        if (wanted.cpus().isEmpty()) {
            return wanted;
        }
        double asked = wanted.cpus().getAsDouble();
        double most = capacity.get().cpus().orElse(asked);
        if (asked <= most) {
            return wanted;
        }
        notices.accept("The CPU limit is capped at " + Limits.formatCpus(most) + ", all that the engine has; "
                + Limits.formatCpus(asked) + " was asked for.");
        return wanted.withCpus(most);
    }
}
