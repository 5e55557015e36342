package dev.mikan.app.e2b;

import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.app.wire.StrictUrlDecoder;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The lists of sandboxes and snapshots, with their filters and pages. */
final class Listings {
    private static final long PAGE_SIZE = 100;
    private static final Pattern PLACE = Pattern.compile("\\d{19}[\\w-]+");

    private Listings() {}

    /** @param paged false for the route of earlier SDKs, which gives all that run */
    static void sandboxes(Call call, E2bSandboxes sandboxes, boolean paged) throws IOException {
        RequestFields query =
                call.query("metadata", "state", "startedAfter", "template", "order", "limit", "nextToken");
        List<String> states = List.of(
                query.text("state").orElse(paged ? "running,paused" : "running").split(",", -1));
        if (!List.of("running", "paused").containsAll(states)) {
            throw new E2bError(Code.INVALID, "A state must be running or paused.");
        }
        Map<String, String> metadata = metadata(query.text("metadata").orElse(""));
        Instant after = query.text("startedAfter").map(Listings::time).orElse(Instant.EPOCH);
        Optional<String> template = query.text("template");
        Stream<SandboxRecord> found = sandboxes
                .records(false)
                .filter(record -> states.contains(SandboxFields.state(record))
                        && record.spec().metadata().entrySet().containsAll(metadata.entrySet())
                        && !Instant.ofEpochMilli(record.started()).isBefore(after)
                        && template.map(record.spec().template()::equals).orElse(true));
        reply(call, query, found, paged ? PAGE_SIZE : Integer.MAX_VALUE, SandboxFields::listed);
    }

    static void snapshots(Call call, E2bSandboxes sandboxes) throws IOException {
        RequestFields query = call.query("sandboxID", "name", "limit", "nextToken");
        Optional<String> sandboxId = query.text("sandboxID");
        Optional<String> name = query.text("name");
        Stream<SandboxRecord> found = sandboxes.records(true).filter(record -> {
            SandboxRecord.SnapshotOf origin = record.snapshot().orElseThrow();
            return sandboxId.map(origin.sandboxId()::equals).orElse(true)
                    && name.map(record.snapshotId()::equals).orElse(true);
        });
        reply(call, query, found, PAGE_SIZE, SandboxFields::snapshot);
    }

    /** The filter is a query inside the query, whose names and values are encoded once more. */
    private static Map<String, String> metadata(String filter) {
        var wanted = new HashMap<String, String>();
        StrictUrlDecoder.query(filter, List.of())
                .forEach((name, value) ->
                        wanted.put(StrictUrlDecoder.decode(name), StrictUrlDecoder.decode(value.toString())));
        return wanted;
    }

    private static Instant time(String text) {
        try {
            return Instant.parse(text);
        } catch (DateTimeParseException e) {
            throw new E2bError(Code.INVALID, "startedAfter must be a time such as 2026-01-31T12:00:00Z.");
        }
    }

    /** A page's token is the place of its last entry, so that entries which come and go do not shift the next page. */
    private static void reply(
            Call call,
            RequestFields query,
            Stream<SandboxRecord> records,
            long defaultLimit,
            Function<SandboxRecord, Map<String, Object>> fields)
            throws IOException {
        Comparator<String> order = query.choice("order", "desc", "asc").equals("asc")
                ? Comparator.naturalOrder()
                : Comparator.reverseOrder();
        long limit = query.count("limit", 1).orElse(defaultLimit);
        String last = query.text("nextToken").orElse("");
        if (!last.isEmpty() && !PLACE.matcher(last).matches()) {
            throw new E2bError(Code.INVALID, "That nextToken is not one of mikan's. List from the start.");
        }
        List<SandboxRecord> rest = records.filter(record -> last.isEmpty() || order.compare(place(record), last) > 0)
                .sorted(Comparator.comparing(Listings::place, order))
                .toList();
        if (rest.size() > limit) {
            call.setHeader("X-Next-Token", place(rest.get((int) limit - 1)));
        }
        call.reply(200, rest.stream().limit(limit).map(fields).toList());
    }

    /** Text that sorts by the time of creation. */
    private static String place(SandboxRecord record) {
        String millis = Long.toString(record.started());
        return "0".repeat(19 - millis.length()) + millis + record.conversation();
    }
}
