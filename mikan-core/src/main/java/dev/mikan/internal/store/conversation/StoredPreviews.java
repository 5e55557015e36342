package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Preview;
import dev.mikan.Previews;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * One conversation's previews, a line for each. Other processes may change them.
 *
 * <p>{@code STATE/previews/HASH} names the conversation, so that a link is found without a search. That file alone opens
 * nothing: it is written before the line and deleted after it.
 */
public final class StoredPreviews {
    private static final Pattern LINE =
            Pattern.compile("([\\w-]+) ([0-9a-f]{64}) (\\d{1,5}) (\\d{1,15}) (operator|conversation)");

    /** One preview. {@code hash} is the SHA-256 of its link's secret. */
    public record Entry(String id, String hash, int port, Instant expires, boolean byOperator) {
        public Preview preview() {
            return new Preview(id, Optional.empty(), port, expires);
        }
    }

    private final StateDirectory state;
    private final Path file;
    private final String key;

    StoredPreviews(StateDirectory state, Path file, String key) {
        this.state = state;
        this.file = file;
        this.key = key;
    }

    /** The key of the conversation that may have a preview with this hash. */
    public static Optional<String> keyOf(StateDirectory state, String hash) {
        return PrivateFiles.read(index(state, hash))
                .map(content -> new String(content, UTF_8).strip())
                .filter(key -> key.matches("[a-z0-9-]+"));
    }

    private static Path index(StateDirectory state, String hash) {
        return state.root().resolve("previews").resolve(hash);
    }

    public List<Entry> list(Instant now) {
        return read().stream().filter(entry -> entry.expires().isAfter(now)).toList();
    }

    public void add(Entry entry, Instant now) {
        state.locks().run("previews:" + key, () -> {
            var entries = new ArrayList<>(list(now));
            if (entries.size() >= Previews.MAX_PREVIEWS) {
                throw new MikanException(
                        Kind.BUSY,
                        "This conversation has " + Previews.MAX_PREVIEWS
                                + " previews, which is the limit. Use one of them, delete one, or let one expire.");
            }
            entries.add(entry);
            PrivateFiles.write(index(state, entry.hash()), (key + "\n").getBytes(UTF_8));
            replace(entries);
        });
    }

    public Optional<Entry> remove(String id, Instant now) {
        return state.locks().call("previews:" + key, () -> {
            var entries = new ArrayList<>(list(now));
            Optional<Entry> found =
                    entries.stream().filter(entry -> entry.id().equals(id)).findFirst();
            if (found.isPresent()) {
                entries.remove(found.get());
                replace(entries);
            }
            return found;
        });
    }

    void deleteAll() {
        state.locks().run("previews:" + key, () -> replace(List.of()));
    }

    private void replace(List<Entry> entries) {
        List<Entry> before = read();
        if (entries.isEmpty()) {
            PrivateFiles.delete(file);
        } else {
            PrivateFiles.write(
                    file,
                    entries.stream()
                            .map(entry -> entry.id() + " " + entry.hash() + " " + entry.port() + " "
                                    + entry.expires().toEpochMilli()
                                    + (entry.byOperator() ? " operator\n" : " conversation\n"))
                            .collect(Collectors.joining())
                            .getBytes(UTF_8));
        }
        before.stream()
                .filter(entry -> !entries.contains(entry))
                .forEach(entry -> PrivateFiles.delete(index(state, entry.hash())));
    }

    /** A line that is damaged opens nothing. */
    private List<Entry> read() {
        return new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8)
                .lines()
                .map(LINE::matcher)
                .filter(Matcher::matches)
                .map(line -> new Entry(
                        line.group(1),
                        line.group(2),
                        Integer.parseInt(line.group(3)),
                        Instant.ofEpochMilli(Long.parseLong(line.group(4))),
                        line.group(5).equals("operator")))
                .toList();
    }
}
