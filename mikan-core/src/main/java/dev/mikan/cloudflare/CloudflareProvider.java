package dev.mikan.cloudflare;

import dev.mikan.Capability;
import dev.mikan.backend.Backend;
import dev.mikan.backend.BackendContext;
import dev.mikan.backend.BackendProvider;
import dev.mikan.backend.Mode;
import java.util.Set;

/** Serves {@code cloudflare:ID}. */
public final class CloudflareProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "cloudflare";
    }

    @Override
    public Set<Capability> capabilities() {
        return CloudflareBackend.capabilities(true);
    }

    @Override
    public Backend open(Mode mode, BackendContext context) {
        return CloudflareBackend.open(((Mode.Cloudflare) mode).id(), context);
    }
}
