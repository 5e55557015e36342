package dev.mikan.internal.guest.environment;

import dev.mikan.spi.NetworkFiles;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** How programs in a filtered sandbox are told to trust the gateway's authority, beside the public roots. */
public final class TrustSettings {
    /** The name of the same roots in Java's format, among the {@link NetworkFiles}. */
    public static final String JAVA_STORE = "truststore.jks";

    private static final String BUNDLE = inGuest(NetworkFiles.BUNDLE);

    /** More {@link NetworkFiles}, by name, for the programs that take no variable for their roots. */
    public static final Map<String, String> FILES = Map.of(
            "apt.conf", "Acquire::https::CaInfo \"" + BUNDLE + "\";\n",
            "wgetrc", "ca_certificate = " + BUNDLE + "\n");

    /** These replace the image's own, which would not know the authority. */
    public static final Map<String, String> VARIABLES = Stream.concat(
                    Stream.of(
                                    "SSL_CERT_FILE",
                                    "CURL_CA_BUNDLE",
                                    "GIT_SSL_CAINFO",
                                    "REQUESTS_CA_BUNDLE",
                                    "NODE_EXTRA_CA_CERTS",
                                    "CARGO_HTTP_CAINFO",
                                    "DENO_CERT",
                                    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
                            .map(name -> Map.entry(name, BUNDLE)),
                    Stream.of(
                            Map.entry("APT_CONFIG", inGuest("apt.conf")),
                            Map.entry("SYSTEM_WGETRC", inGuest("wgetrc"))))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    /** A script, since it adds to the options that the image or the user has set. Theirs come later, and so win. */
    static final String ADD_JAVA_OPTION = "export JAVA_TOOL_OPTIONS=\"-Djavax.net.ssl.trustStore=" + inGuest(JAVA_STORE)
            + "${JAVA_TOOL_OPTIONS:+ $JAVA_TOOL_OPTIONS}\"";

    private TrustSettings() {}

    private static String inGuest(String name) {
        return NetworkFiles.GUEST_DIRECTORY + "/" + name;
    }
}
