package dev.mikan.internal.runtime;

import dev.mikan.Event;
import dev.mikan.MikanException;
import java.util.List;
import java.util.function.Consumer;

/** Hands events to the listeners. A listener's fault never becomes a command's. */
final class Events implements Consumer<Event> {
    private final List<Consumer<Event>> listeners;

    Events(List<Consumer<Event>> listeners) {
        this.listeners = List.copyOf(listeners);
    }

    void warn(String message) {
        accept(new Event.Warning(message));
    }

    void warn(MikanException failure) {
        warn(String.valueOf(failure.getMessage()));
    }

    boolean hasListeners() {
        return !listeners.isEmpty();
    }

    @Override
    public void accept(Event event) {
        if (listeners.isEmpty() && event instanceof Event.Warning warning) {
            log().log(System.Logger.Level.WARNING, warning.message());
        }
        for (Consumer<Event> listener : listeners) {
            try {
                listener.accept(event);
            } catch (RuntimeException | Error e) {
                log().log(System.Logger.Level.ERROR, "An event listener failed", e);
            }
        }
    }

    /** Looked up late, because starting the logging system would slow every one-off command. */
    private static System.Logger log() {
        return System.getLogger("dev.mikan");
    }
}
