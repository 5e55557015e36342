package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.spi.Backend;
import dev.mikan.spi.BackendContext;
import dev.mikan.spi.BackendProvider;
import dev.mikan.spi.Mode;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** The back ends on the class path. */
final class Backends {
    private Backends() {}

    static Backend open(Mode mode, BackendContext context) {
        return providers()
                .filter(provider -> provider.scheme().equals(mode.scheme()))
                .findFirst()
                .orElseThrow(
                        () -> new MikanException(
                                Kind.UNSUPPORTED,
                                "The mode " + mode.scheme()
                                        + ": is not on the class path. Add mikan-ssh for firecracker:, or mikan-kubernetes for kubernetes:."))
                .open(mode, context);
    }

    private static Stream<BackendProvider> providers() {
        return ServiceLoader.load(BackendProvider.class, Backends.class.getClassLoader()).stream()
                .map(ServiceLoader.Provider::get);
    }

    /** The refusal of an operation, which names the modes that have it. */
    static MikanException lacking(Capability capability, String operation, Mode mode) {
        String modes = switch (capability) {
            case LIMITS -> "image: or kubernetes:";
            case LIFECYCLE -> "image:, local or kubernetes:";
            case WORKSPACE_MOUNT -> "image: or local";
            case TRANSFER -> "firecracker:, cloudflare: or kubernetes:";
            default -> "another mode";
        };
        return new MikanException(
                Kind.UNSUPPORTED, operation + " needs " + modes + ", and this sandbox is " + mode + ".");
    }
}
