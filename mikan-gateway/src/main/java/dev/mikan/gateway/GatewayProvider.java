package dev.mikan.gateway;

import dev.mikan.internal.egress.Gateway;
import java.nio.file.Path;
import java.util.Map;

/** How mikan finds the gateway. */
public final class GatewayProvider implements Gateway.Provider {
    @Override
    public Gateway open(Path authorityFile, Map<String, String> environment) {
        return new FilteringGateway(authorityFile, ParentProxy.read(environment), new SystemNetwork());
    }
}
