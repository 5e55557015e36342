package dev.mikan.backends.cloudflare;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Mode;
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
