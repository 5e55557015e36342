package dev.mikan.spi;

import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Locks by name that hold across the threads and processes on one state directory, and end with the process that held
 * them. They are not reentrant, and any thread may release one. Begin a back end's names with its scheme.
 */
public interface Locks {
    /** A lock that is held. Closing it twice does no harm. */
    interface Held extends AutoCloseable {
        @Override
        void close();
    }

    /** Waits until nobody else holds the name. */
    Held exclusive(String name);

    /** Waits until nobody holds the name exclusively. */
    Held shared(String name);

    /** Takes the name if it is free, or becomes free within {@code timeout}. */
    Optional<Held> tryExclusive(String name, Duration timeout);

    /** Does some work while holding the name exclusively. */
    default <T> T call(String name, Supplier<T> work) {
        try (Held held = exclusive(name)) {
            return work.get();
        }
    }

    /** Does some work while holding the name exclusively. */
    default void run(String name, Runnable work) {
        try (Held held = exclusive(name)) {
            work.run();
        }
    }
}
