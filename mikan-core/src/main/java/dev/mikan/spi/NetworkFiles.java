package dev.mikan.spi;

import java.nio.file.Path;
import java.util.List;

/**
 * The files that a {@link Network#FILTERED} sandbox needs: the helper, and what its programs should trust. None is secret,
 * and all are readable by every user. mikan writes them before it starts such a machine; the back end shows them at {@link
 * #GUEST_DIRECTORY}, by a read-only mount or as a copy.
 */
public final class NetworkFiles {
    public static final String GUEST_DIRECTORY = "/run/mikan/network";

    /** The public roots and mikan's authority, as PEM. Where it can be, show it at {@link #SYSTEM_BUNDLE} too. */
    public static final String BUNDLE = "ca-bundle.pem";

    public static final String SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

    /** What the sandbox's {@code /etc/resolv.conf} must say. */
    public static final String RESOLV_CONF = "resolv.conf";

    /** The processors that the helper is built for, as {@code uname -m} names them. */
    public static final List<String> PROCESSORS = List.of("x86_64", "aarch64");

    private NetworkFiles() {}

    public static Path hostDirectory(Path stateDirectory) {
        return stateDirectory.resolve("network").resolve("guest");
    }

    /** The helper's file name. It holds the protocol's version, since two releases may share a state directory. */
    public static String helper(String processor) {
        return "helper-1-" + processor;
    }

    /** A script with which a guest's {@code sh} becomes the helper, or says on stderr why it cannot. */
    public static String relayScript() {
        return "m=$(uname -m); h=" + GUEST_DIRECTORY + "/" + helper("$m")
                + "; [ -f \"$h\" ] && exec \"$h\" relay; echo \"there is no helper for the processor $m\" >&2; exit 1";
    }
}
