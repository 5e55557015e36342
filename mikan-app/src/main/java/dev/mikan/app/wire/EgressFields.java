package dev.mikan.app.wire;

import dev.mikan.Egress;
import java.time.temporal.ChronoUnit;
import java.util.List;

/**
 * A conversation's network as JSON, the same over HTTP and in {@code mikan egress show}.
 *
 * @param allow the hosts of the settings, and then those of {@code added}
 */
public record EgressFields(
        boolean filtered, List<String> allow, List<String> added, List<String> deny, List<Blocked> blocked) {
    /** {@link Egress.Blocked}, with its time as text. */
    public record Blocked(String host, int port, long count, String last) {}

    public static EgressFields of(Egress egress) {
        List<Blocked> blocked = egress.blocked().stream()
                .map(one -> new Blocked(
                        one.host(),
                        one.port(),
                        one.count(),
                        one.last().truncatedTo(ChronoUnit.SECONDS).toString()))
                .toList();
        return new EgressFields(egress.isFiltered(), egress.allowed(), egress.added(), egress.denied(), blocked);
    }
}
