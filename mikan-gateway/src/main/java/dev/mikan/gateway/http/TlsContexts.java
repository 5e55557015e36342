package dev.mikan.gateway.http;

import dev.mikan.internal.egress.TrustedRoots;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * The TLS contexts of both sides. They are kept, because they are slow to make and hold the sessions that later
 * connections resume. They are made off the event loops. One that failed is tried again by the next connection.
 */
final class TlsContexts {
    static final int MAX_HOSTS = 256;

    private static final int MAX_CA_FILES = 8;
    private static final int MAX_GUEST_SESSIONS = 16;
    private static final int MAX_HOST_SESSIONS = 256;
    private static final Duration SESSION_LIFETIME = Duration.ofHours(1);
    private static final Duration RENEWED_AFTER = Certificates.LEAF_LIFETIME.dividedBy(2);

    private final Supplier<Authority> authority;
    private final InstantSource clock;
    private final Executor makers = newMakers();
    private final Cache leaves = new Cache(MAX_HOSTS);
    private final Cache trust = new Cache(MAX_CA_FILES);

    TlsContexts(Supplier<Authority> authority, InstantSource clock) {
        this.authority = authority;
        this.clock = clock;
    }

    /** Shows a guest a certificate for this canonical name. */
    CompletableFuture<SSLContext> forGuest(String host) {
        Instant now = clock.instant();
        // In each new period the certificate is made anew, so it always has at least half of its life left.
        return leaves.get(host, now.getEpochSecond() / RENEWED_AFTER.toSeconds(), () -> {
            KeyPair keys = Authority.newKeyPair();
            X509Certificate leaf = authority.get().issue(host, keys.getPublic(), now);
            var context = SSLContext.getInstance("TLS");
            context.init(new KeyManager[] {new OneKey(keys.getPrivate(), leaf)}, new TrustManager[0], null);
            context.getServerSessionContext().setSessionCacheSize(MAX_GUEST_SESSIONS);
            return context;
        });
    }

    /** Checks hosts against the trusted roots. A changed file gives a new context, which resumes no older session. */
    CompletableFuture<SSLContext> forHosts(Optional<Path> caFile) {
        return trust.get(caFile, caFile.map(TlsContexts::versionOf), () -> {
            var roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            for (X509Certificate root : TrustedRoots.load(caFile)) {
                roots.setCertificateEntry("root-" + roots.size(), root);
            }
            var factory = TrustManagerFactory.getInstance("PKIX");
            factory.init(roots);
            var context = SSLContext.getInstance("TLS");
            context.init(new KeyManager[0], factory.getTrustManagers(), null);
            context.getClientSessionContext().setSessionCacheSize(MAX_HOST_SESSIONS);
            context.getClientSessionContext().setSessionTimeout((int) SESSION_LIFETIME.toSeconds());
            return context;
        });
    }

    private static List<Object> versionOf(Path file) {
        try {
            var attributes = Files.readAttributes(file, BasicFileAttributes.class);
            return Arrays.asList(attributes.fileKey(), attributes.lastModifiedTime(), attributes.size());
        } catch (IOException e) {
            return List.of(); // Loading it says what is wrong.
        }
    }

    /** Two threads, so that the first connection's two contexts are made at once. They end when they have no work. */
    private static Executor newMakers() {
        var pool = new ThreadPoolExecutor(
                2,
                2,
                5,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform().name("mikan-gateway-tls").daemon().factory());
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** Keeps the contexts that were used last. */
    private final class Cache {
        private record Entry(Object version, CompletableFuture<SSLContext> context) {}

        private final LinkedHashMap<Object, Entry> entries = new LinkedHashMap<>();
        private final int max;

        Cache(int max) {
            this.max = max;
        }

        synchronized CompletableFuture<SSLContext> get(Object key, Object version, Callable<SSLContext> maker) {
            Entry entry = entries.get(key);
            if (entry == null || !entry.version.equals(version) || entry.context.isCompletedExceptionally()) {
                var context = new CompletableFuture<SSLContext>();
                entry = new Entry(version, context);
                makers.execute(() -> {
                    try {
                        context.complete(maker.call());
                    } catch (Exception | LinkageError | OutOfMemoryError e) {
                        context.completeExceptionally(e);
                    }
                });
            }
            entries.putLast(key, entry);
            if (entries.size() > max) {
                entries.pollFirstEntry();
            }
            return entry.context;
        }
    }

    /** The JDK's own key managers take a key store, which encrypts each key with a slow password hash. */
    private static final class OneKey extends X509ExtendedKeyManager {
        private static final String ALIAS = "leaf";

        private final PrivateKey key;
        private final X509Certificate certificate;

        OneKey(PrivateKey key, X509Certificate certificate) {
            this.key = key;
            this.certificate = certificate;
        }

        @Override
        public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
            return keyType.equals(key.getAlgorithm()) ? ALIAS : null;
        }

        @Override
        public X509Certificate[] getCertificateChain(String alias) {
            return new X509Certificate[] {certificate};
        }

        @Override
        public PrivateKey getPrivateKey(String alias) {
            return key;
        }

        @Override
        public String[] getServerAliases(String keyType, Principal[] issuers) {
            return new String[] {ALIAS};
        }

        @Override
        public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
            return keyType.equals(key.getAlgorithm()) ? ALIAS : null;
        }

        @Override
        public String[] getClientAliases(String keyType, Principal[] issuers) {
            return new String[0];
        }

        @Override
        public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
            return null;
        }
    }
}
