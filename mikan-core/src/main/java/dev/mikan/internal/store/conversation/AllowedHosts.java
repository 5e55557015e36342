package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Locks;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The hosts that are allowed for one conversation alone, stored one to a line. Other processes may change them. */
public final class AllowedHosts {
    private static final int MAX_HOSTS = 1000;

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Reading(byte[] content, List<HostRule> rules) {}

    private final Path file;
    private final Locks locks;
    private final String lockName;
    private volatile Reading last = new Reading(new byte[0], List.of());

    AllowedHosts(Path file, Locks locks, String key) {
        this.file = file;
        this.locks = locks;
        this.lockName = "allow:" + key;
    }

    /** The list now. It is parsed again only when it has changed, since the gateway asks for each request. */
    public List<HostRule> read() {
        byte[] content = PrivateFiles.read(file).orElse(new byte[0]);
        Reading known = last;
        if (!Arrays.equals(content, known.content())) {
            known = new Reading(content, parse(content));
            last = known;
        }
        return known.rules();
    }

    /** Changes the list atomically, and returns whether it is different now. */
    public boolean update(UnaryOperator<List<HostRule>> change) {
        return locks.call(lockName, () -> write(change.apply(read())));
    }

    /** Like {@link #update}, and also replaces a list that is damaged. */
    public boolean replace(List<HostRule> rules) {
        return locks.call(lockName, () -> write(rules));
    }

    void delete() {
        PrivateFiles.delete(file);
    }

    private boolean write(List<HostRule> rules) {
        List<HostRule> distinct = rules.stream().distinct().toList();
        if (distinct.size() > MAX_HOSTS) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    "A conversation's list holds at most " + MAX_HOSTS
                            + " hosts. Take some off, or use a form such as *.example.com.");
        }
        byte[] content = distinct.stream()
                .map(rule -> rule + "\n")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
        if (Arrays.equals(content, PrivateFiles.read(file).orElse(new byte[0]))) {
            return false;
        }
        PrivateFiles.write(file, content);
        return true;
    }

    private List<HostRule> parse(byte[] content) {
        try {
            return new String(content, UTF_8)
                    .lines()
                    .filter(line -> !line.isBlank())
                    .map(HostRule::parse)
                    .toList();
        } catch (MikanException e) {
            throw new MikanException(
                    Kind.STORAGE,
                    Text.line(file.toString()) + " is damaged. Delete it, or set the conversation's list anew. "
                            + e.getMessage(),
                    e);
        }
    }
}
