package dev.mikan.spi;

import java.util.Optional;
import java.util.OptionalInt;

/** A parsed {@code --sandbox} value. {@code toString} gives a string that parses to an equal value. */
public sealed interface Mode {
    /** The part before the first colon, by which the back end is found. */
    default String scheme() {
        return toString().split(":", 2)[0];
    }

    /** The key of the one vault that all conversations have, if they do not have their own. */
    default Optional<String> commonVault() {
        return Optional.empty();
    }

    static Mode byDefault() {
        return new Host();
    }

    static Mode parse(String text) {
        return ModeSyntax.parse(text);
    }

    /** {@code host} */
    record Host() implements Mode {
        @Override
        public String toString() {
            return "host";
        }
    }

    /** {@code local} */
    record Local() implements Mode {
        @Override
        public String toString() {
            return "local";
        }
    }

    /** {@code container:NAME} */
    record Container(String name) implements Mode {
        @Override
        public Optional<String> commonVault() {
            return Optional.of("container-" + name);
        }

        @Override
        public String toString() {
            return "container:" + name;
        }
    }

    /** {@code image:IMAGE} */
    record Image(String image) implements Mode {
        @Override
        public String toString() {
            return "image:" + image;
        }
    }

    /** {@code kubernetes:IMAGE} */
    record Kubernetes(String image) implements Mode {
        @Override
        public String toString() {
            return "kubernetes:" + image;
        }
    }

    /** {@code cloudflare:ID} */
    record Cloudflare(String id) implements Mode {
        @Override
        public String toString() {
            return "cloudflare:" + id;
        }
    }

    /** {@code firecracker:VM:HOSTPATH[:USER[:PORT]]}. An IPv6 {@code vm} has no brackets here. */
    record Firecracker(String vm, String hostPath, Optional<String> user, OptionalInt port) implements Mode {
        @Override
        public String toString() {
            return "firecracker:" + (vm.contains(":") ? "[" + vm + "]" : vm) + ":" + hostPath
                    + user.map(name -> ":" + name).orElse("")
                    + (port.isPresent() ? ":" + port.getAsInt() : "");
        }
    }
}
