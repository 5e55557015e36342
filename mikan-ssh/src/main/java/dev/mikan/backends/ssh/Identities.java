package dev.mikan.backends.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.PublicKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.sshd.client.auth.UserAuthFactory;
import org.apache.sshd.client.auth.pubkey.KeyAgentIdentity;
import org.apache.sshd.client.auth.pubkey.KeyPairIdentity;
import org.apache.sshd.client.auth.pubkey.PublicKeyIdentity;
import org.apache.sshd.client.auth.pubkey.UserAuthPublicKey;
import org.apache.sshd.client.auth.pubkey.UserAuthPublicKeyFactory;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.common.config.keys.FilePasswordProvider;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.config.keys.PublicKeyEntry;
import org.apache.sshd.common.signature.SignatureFactoriesManager;
import org.apache.sshd.common.util.security.SecurityUtils;

/** The keys to offer at one login: those of the identity files, from disk or from the agent, then the agent's others. */
final class Identities {
    private final Map<String, Function<ClientSession, PublicKeyIdentity>> byPublicKey = new LinkedHashMap<>();
    private final List<String> tried = new ArrayList<>();
    private final List<String> unusable = new ArrayList<>();

    Identities(SshDestination destination) {
        Map<String, PublicKeyIdentity> held = new LinkedHashMap<>();
        destination
                .agent()
                .ifPresent(socket -> askAgent(socket, destination.timing().connect(), held));
        for (Path file : destination.identityFiles()) {
            publicKey(file).map(held::remove).ifPresentOrElse(key -> offer(key, file.toString()), () -> load(file));
        }
        if (!destination.identitiesOnly()) {
            held.values()
                    .forEach(key -> offer(
                            key,
                            "the agent's "
                                    + KeyUtils.getFingerPrint(
                                            key.getKeyIdentity().getPublic())));
        }
    }

    /** Logs in with these keys and no others. */
    UserAuthFactory login() {
        return new UserAuthPublicKeyFactory() {
            @Override
            public UserAuthPublicKey createUserAuth(ClientSession unused) {
                return new UserAuthPublicKey() {
                    @Override
                    protected Iterator<PublicKeyIdentity> createPublicKeyIterator(
                            ClientSession session, SignatureFactoriesManager signatures) {
                        return byPublicKey.values().stream()
                                .map(key -> key.apply(session))
                                .iterator();
                    }
                };
            }
        };
    }

    /** Lists the keys that were tried and those that were unusable, for the error of a refused login. */
    String summary() {
        var parts = new ArrayList<>(unusable);
        parts.addFirst(tried.isEmpty() ? "no usable key was found" : "it accepts none of " + String.join(", ", tried));
        return String.join("; ", parts);
    }

    private void offer(PublicKeyIdentity key, String source) {
        if (byPublicKey.putIfAbsent(PublicKeyEntry.toString(key.getKeyIdentity().getPublic()), session -> key)
                == null) {
            tried.add(source);
        }
    }

    private void askAgent(Path socket, Duration timeout, Map<String, PublicKeyIdentity> held) {
        var agent = new SshAgentClient(socket, timeout);
        try {
            for (Map.Entry<PublicKey, String> key : agent.getIdentities()) {
                held.put(
                        PublicKeyEntry.toString(key.getKey()),
                        new KeyAgentIdentity(agent, key.getKey(), key.getValue()));
            }
        } catch (IOException | RuntimeException e) {
            unusable.add("the agent at " + socket + " did not answer");
        }
    }

    /**
     * The type and base64 from the {@code .pub} file. They identify the agent's copy of a key that has a passphrase.
     */
    private static Optional<String> publicKey(Path file) {
        Path pub = file.toString().endsWith(".pub") ? file : Path.of(file + ".pub");
        return Optional.of(pub)
                .filter(Files::isReadable)
                .flatMap(PrivateFiles::read)
                .map(bytes -> new String(bytes, UTF_8).strip().split("\\s+", 3))
                .filter(fields -> fields.length > 1)
                .map(fields -> fields[0] + " " + fields[1]);
    }

    private void load(Path file) {
        if (!Files.exists(file)) {
            return;
        }
        var locked = new AtomicBoolean();
        FilePasswordProvider noPassphrase = (session, resource, retry) -> {
            locked.set(true);
            throw new IOException("locked");
        };
        try (InputStream in = Files.newInputStream(file)) {
            Iterable<KeyPair> pairs = SecurityUtils.loadKeyPairIdentities(null, file::toString, in, noPassphrase);
            if (pairs != null && pairs.iterator().hasNext()) {
                KeyPair pair = pairs.iterator().next();
                byPublicKey.put(
                        PublicKeyEntry.toString(pair.getPublic()),
                        session -> new KeyPairIdentity(session, session, pair));
                tried.add(file.toString());
            } else {
                unusable.add(file + " holds no private key");
            }
        } catch (IOException | GeneralSecurityException | RuntimeException e) {
            // The parser's own message is left out: it can quote the key.
            unusable.add(
                    file + (locked.get() ? " has a passphrase, so load it with ssh-add" : " cannot be read as a key"));
        }
    }
}
