package dev.mikan.internal.runtime.network;

import dev.mikan.Event;
import dev.mikan.internal.egress.EgressControl;
import dev.mikan.internal.egress.EgressPolicy;
import dev.mikan.internal.egress.Refusal;
import dev.mikan.internal.store.conversation.AllowedHosts;
import dev.mikan.internal.store.conversation.Conversation;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.store.settings.SettingsFile;
import dev.mikan.internal.store.vault.StoredVault;
import dev.mikan.spi.Network;
import java.time.InstantSource;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Gives the gateway one conversation's policy as it is stored now, and records what the gateway did. */
final class ConversationControl implements EgressControl {
    private static final String ALLOWED = "allowed";
    private static final int MAX_HOST_CHARS = 255;

    private final SettingsFile settingsFile;
    private final Conversation conversation;
    private final AllowedHosts allowedHosts;
    private final StoredVault vault;
    private final RefusalRecorder refusals;
    private final EgressEvents traffic;

    ConversationControl(
            SettingsFile settingsFile,
            Conversation conversation,
            StoredVault vault,
            InstantSource clock,
            Consumer<Event> events) {
        this.settingsFile = settingsFile;
        this.conversation = conversation;
        this.allowedHosts = conversation.allowedHosts();
        this.vault = vault;
        Supplier<GuestTextMask> masks = () -> GuestTextMask.of(vault::mask);
        this.refusals = new RefusalRecorder(
                conversation.blockedHosts(),
                () -> masks.get()::host,
                clock,
                failure -> events.accept(new Event.Warning(String.valueOf(failure.getMessage()))));
        this.traffic = new EgressEvents(conversation.id(), events, masks);
    }

    /** After a change to {@code bridge} the lists stay in force, for the jobs that keep the sandbox from being replaced. */
    @Override
    public EgressPolicy policy() {
        Settings settings = conversation.facts().settings(settingsFile.allOrThrow());
        return settings.network() == Network.NONE
                ? EgressPolicy.CLOSED
                : new EgressPolicy(settings.egress(), allowedHosts.read(), vault.boundSecrets());
    }

    @Override
    public void connected(String host, int port) {
        traffic.add(bounded(host), port, ALLOWED, "", List.of());
    }

    @Override
    public void requested(String host, int port, String method, String path, List<String> secrets) {
        traffic.add(bounded(host), port, ALLOWED, method + " " + path, List.copyOf(secrets));
    }

    @Override
    public CompletableFuture<Void> refused(String host, int port, Refusal why) {
        traffic.add(bounded(host), port, why.name().toLowerCase(Locale.ROOT), "", List.of());
        return refusals.add(bounded(host), port, why);
    }

    /** Waits until all so far is recorded. */
    void flush() {
        refusals.written().join();
        traffic.flush();
    }

    private static String bounded(String host) {
        return host.length() <= MAX_HOST_CHARS ? host : "(too long)";
    }
}
