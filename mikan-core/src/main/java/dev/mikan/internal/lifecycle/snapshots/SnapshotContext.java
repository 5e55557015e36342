package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.Event;
import dev.mikan.internal.store.Store;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.snapshot.StoredSnapshots;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.Machines;
import java.time.InstantSource;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * What work on snapshots needs of the lifecycle.
 *
 * @param where says where this mode keeps conversations' files, such as {@code local in /srv/work}. Work that was interrupted
 *     can only be finished there.
 * @param specs also creates a conversation's directories
 */
public record SnapshotContext(
        Machines machines,
        Store store,
        String where,
        BiFunction<Conversation, Settings, MachineSpec> specs,
        InstantSource clock,
        Consumer<Event> events) {

    StoredSnapshots stored(Conversation conversation) {
        return new StoredSnapshots(store.state().snapshots(conversation.key()));
    }
}
