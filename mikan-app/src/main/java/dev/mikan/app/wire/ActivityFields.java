package dev.mikan.app.wire;

import dev.mikan.Activity;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Something that runs, as JSON, the same over HTTP and in {@code mikan ps}. */
public record ActivityFields(
        String conversation, String kind, @Nullable String id, String command, String started, long ageSeconds) {
    public static ActivityFields of(Activity activity, Instant now) {
        return new ActivityFields(
                activity.conversation().value(),
                activity.kind().label(),
                activity.id().isEmpty() ? null : activity.id(),
                activity.command(),
                activity.started().toString(),
                Math.max(0, Duration.between(activity.started(), now).toSeconds()));
    }
}
