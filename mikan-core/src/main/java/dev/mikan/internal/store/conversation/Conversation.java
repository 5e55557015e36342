package dev.mikan.internal.store.conversation;

import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.spi.Placement;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** A conversation that owns its key, and its entry in the state directory. Other processes may change the entry. */
public final class Conversation {
    private final StateDirectory state;
    private final Placement placement;
    private final Path factsFile;
    private final Path usedFile;

    Conversation(StateDirectory state, ConversationId id, String key) {
        this.state = state;
        this.placement = new Placement(
                id,
                key,
                Keys.directoryName(id, key),
                state.root().resolve("homes").resolve(key),
                state.root().resolve("credentials").resolve(key));
        this.factsFile = factsFile(state, key);
        this.usedFile = factsFile.resolveSibling("used");
    }

    static Path directory(StateDirectory state) {
        return state.root().resolve("conversations");
    }

    static Path factsFile(StateDirectory state, String key) {
        return directory(state).resolve(key).resolve("facts");
    }

    public ConversationId id() {
        return placement.id();
    }

    public String key() {
        return placement.key();
    }

    /** Reads the entry anew, since a conversation can become a fork. */
    public Placement placement() {
        try {
            return placement(facts());
        } catch (MikanException damaged) {
            // Nothing runs in it then, and stopping it needs only its places on the host.
            return placement;
        }
    }

    public Placement placement(Facts facts) {
        return facts.forkedName()
                .map(name -> new Placement(
                        id(), key(), placement.directoryName(), name, placement.home(), placement.credentials()))
                .orElse(placement);
    }

    /** Reads the entry anew. */
    public Facts facts() {
        return PrivateFiles.read(factsFile)
                .map(content -> Facts.parse(content, factsFile))
                .orElseGet(() -> id().isTemporary() ? Facts.purged(id()) : Facts.fresh(id()));
    }

    /** Refuses a temporary conversation that has been purged. */
    public void checkExists() {
        if (isGone()) {
            throw gone(id());
        }
    }

    private boolean isGone() {
        return id().isTemporary() && !factsFile.toFile().exists();
    }

    static MikanException gone(ConversationId id) {
        return new MikanException(
                MikanException.Kind.NOT_FOUND,
                "The temporary conversation " + id + " has been purged. Create another.");
    }

    /** Changes the entry atomically, and writes nothing if it stays the same. */
    public void update(UnaryOperator<Facts> change) {
        state.locks().run("facts:" + key(), () -> {
            Facts before = facts();
            Facts after = change.apply(before);
            if (!after.equals(before) && !isGone()) {
                if (after.template().isPresent()
                        || after.forkedName().isPresent()
                        || after.networkLimit().isPresent()) {
                    state.raiseFormat();
                }
                PrivateFiles.write(factsFile, after.format());
            }
        });
    }

    public Optional<Instant> lastUse() {
        long millis = usedFile.toFile().lastModified();
        return millis == 0 ? Optional.empty() : Optional.of(Instant.ofEpochMilli(millis));
    }

    /** Records a use as a file's time, which costs no write to disk. */
    public void touch(Instant now) {
        if (!usedFile.toFile().setLastModified(now.toEpochMilli()) && !isGone()) {
            PrivateFiles.write(usedFile, new byte[0]);
            var unused = usedFile.toFile().setLastModified(now.toEpochMilli());
        }
    }

    /** Like {@link #touch}, for a caller with no lease: it does not bring a purged conversation back. */
    public void touchIfUsed(Instant now) {
        var unused = usedFile.toFile().setLastModified(now.toEpochMilli());
    }

    /** Writes the entry, unless there is one. */
    void createFacts() {
        if (!factsFile.toFile().exists()) {
            state.locks().run("facts:" + key(), () -> {
                if (!factsFile.toFile().exists()) {
                    PrivateFiles.write(factsFile, Facts.fresh(id()).format());
                }
            });
        }
    }

    /** Notes that its guest did not say whether jobs run. Returns false if that was noted already. */
    public boolean markUnanswered() {
        if (unansweredFile().toFile().exists() || isGone()) {
            return false;
        }
        PrivateFiles.writeUnsynced(unansweredFile(), "");
        return true;
    }

    public void clearUnanswered() {
        var unused = unansweredFile().toFile().delete();
    }

    private Path unansweredFile() {
        return factsFile.resolveSibling("unanswered");
    }

    public AllowedHosts allowedHosts() {
        return new AllowedHosts(factsFile.resolveSibling("allow"), state.locks(), key());
    }

    public BlockedHosts blockedHosts() {
        return new BlockedHosts(factsFile.resolveSibling("blocked"), state.locks(), key());
    }

    public StoredDiskUse diskUse() {
        return new StoredDiskUse(factsFile.resolveSibling("disk"));
    }

    public StartedJobs startedJobs() {
        return new StartedJobs(startedJobsDirectory(state, key()));
    }

    static Path startedJobsDirectory(StateDirectory state, String key) {
        return directory(state).resolve(key).resolve("jobs");
    }

    public StoredPreviews previews() {
        return new StoredPreviews(state, factsFile.resolveSibling("previews"), key());
    }

    /** Holds a random value, which a purge deletes. Login links, terminals and port connections end when it changes. */
    Path loginLinksFile() {
        return factsFile.resolveSibling("links");
    }

    /** Forgets all about it but its key. A temporary one gives that up too. */
    void markPurged() {
        if (id().isTemporary()) {
            state.locks().run("facts:" + key(), this::deleteEntry);
            return;
        }
        PrivateFiles.delete(usedFile);
        clearUnanswered();
        update(facts -> Facts.purged(id()));
    }

    /** Moves it away first, since the sweeper may be writing a file into it. */
    private void deleteEntry() {
        Path entry = directory(state).resolve(key());
        Path away = PrivateFiles.createDirectories(state.root().resolve("tmp")).resolve(PrivateFiles.temporaryName());
        PrivateFiles.delete(entry.toFile().renameTo(away.toFile()) ? away : entry);
    }

    /** Whether it belongs in a listing: a purged conversation does not, until it is used again. */
    public boolean isListed() {
        return !facts().purged() || lastUse().isPresent();
    }
}
