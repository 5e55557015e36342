package dev.mikan.backends.cloudflare;

import dev.mikan.Capability;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.ModeArguments;
import java.util.Set;

/** Serves {@code cloudflare:ID}. */
public final class CloudflareProvider implements BackendProvider {
    @Override
    public String scheme() {
        return "cloudflare";
    }

    @Override
    public String syntax() {
        return "cloudflare:ID";
    }

    @Override
    public void checkArgument(String argument) {
        ModeArguments.checkName(argument, syntax(), "cloudflare:bot");
    }

    @Override
    public Set<Capability> capabilities() {
        return CloudflareBackend.capabilities(true);
    }

    @Override
    public Backend open(String argument, BackendContext context) {
        return new CloudflareBackend(argument, context);
    }
}
