package dev.mikan.gateway.contract;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.net.spi.InetAddressResolver;
import java.net.spi.InetAddressResolverProvider;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The JVM's resolver while tests run. It answers for the names under {@code .test}, so that none reaches a real one. */
public final class TestResolver extends InetAddressResolverProvider {
    private static final Map<String, InetAddress> ANSWERS = new ConcurrentHashMap<>();
    private static final Set<String> ASKED = ConcurrentHashMap.newKeySet();

    static void answer(String name, InetAddress address) {
        ANSWERS.put(name, address);
    }

    static boolean wasAsked(String name) {
        return ASKED.contains(name);
    }

    @Override
    public InetAddressResolver get(Configuration configuration) {
        return new InetAddressResolver() {
            @Override
            public Stream<InetAddress> lookupByName(String host, LookupPolicy policy) throws UnknownHostException {
                String name = host.toLowerCase(Locale.ROOT).replaceFirst("\\.$", "");
                if (!name.endsWith(".test")) {
                    return configuration.builtinResolver().lookupByName(host, policy);
                }
                ASKED.add(name);
                if (!ANSWERS.containsKey(name)) {
                    throw new UnknownHostException(host);
                }
                return Stream.of(ANSWERS.get(name));
            }

            @Override
            public String lookupByAddress(byte[] address) throws UnknownHostException {
                return configuration.builtinResolver().lookupByAddress(address);
            }
        };
    }

    @Override
    public String name() {
        return "names under .test";
    }
}
