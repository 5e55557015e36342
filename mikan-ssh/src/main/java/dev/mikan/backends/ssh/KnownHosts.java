package dev.mikan.backends.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.config.keys.PublicKeyEntry;

/** Checks one server's host key against the known_hosts files, and records a new one. */
final class KnownHosts {
    private final SshDestination destination;
    private final List<Entry> trusted = new ArrayList<>();
    private final List<Entry> revoked = new ArrayList<>();

    /** {@code key} is the type and the base64, as they stand in the file. */
    private record Entry(Path file, int line, String key) {}

    KnownHosts(SshDestination destination) {
        this.destination = destination;
        destination.knownHosts().forEach(this::read);
    }

    /** Whether a key of this type is on file. The client asks for such a type first, so that it gets the known key. */
    boolean hasType(String keyType) {
        return trusted.stream().anyMatch(entry -> entry.key().startsWith(keyType + " "));
    }

    /** Throws if the key is revoked, changed or not allowed. Returns whether the host is new. */
    boolean check(PublicKey shown) {
        String key = PublicKeyEntry.toString(shown);
        String subject = "The host key of " + destination + " (" + KeyUtils.getFingerPrint(shown) + ")";
        for (Entry entry : revoked) {
            if (entry.key().equals(key)) {
                throw new MikanException(
                        Kind.DENIED, subject + " is revoked in " + entry.file() + ". Give the VM a new host key.");
            }
        }
        if (trusted.stream().anyMatch(entry -> entry.key().equals(key))) {
            return false;
        }
        if (!trusted.isEmpty()) {
            Entry old = trusted.getFirst();
            throw new MikanException(
                    Kind.DENIED,
                    subject + " has changed from the one in line " + old.line() + " of " + old.file()
                            + ". If you rebuilt the VM, run: ssh-keygen -R " + Command.quote(destination.hostKeyName())
                            + " -f " + Command.quote(old.file().toString()));
        }
        if (!destination.trustsNewHosts()) {
            throw new MikanException(
                    Kind.DENIED, subject + " is unknown, and StrictHostKeyChecking is on. Add it to " + file() + ".");
        }
        return true;
    }

    Path file() {
        return destination.knownHosts().getFirst();
    }

    /** Appends, as {@code ssh} does, so that the file's other writers lose nothing. */
    void add(PublicKey key) {
        Path file = file();
        PrivateFiles.createDirectories(requireNonNull(file.toAbsolutePath().getParent()));
        boolean midLine = PrivateFiles.read(file)
                .filter(bytes -> bytes.length > 0 && bytes[bytes.length - 1] != '\n')
                .isPresent();
        String line = (midLine ? "\n" : "") + destination.hostKeyName() + " " + PublicKeyEntry.toString(key) + "\n";
        try {
            Files.writeString(file, line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw PrivateFiles.failure("record the VM's host key in", file, e);
        }
    }

    private void read(Path file) {
        int number = 0;
        for (String line : new String(PrivateFiles.read(file).orElse(new byte[0]), UTF_8)
                .lines()
                .toList()) {
            number++;
            var fields = new ArrayDeque<>(List.of(line.strip().split("\\s+", -1)));
            String marker = fields.getFirst().startsWith("@") ? fields.removeFirst() : "";
            if (fields.size() < 3 || fields.getFirst().startsWith("#") || !names(fields.removeFirst())) {
                continue;
            }
            var entry = new Entry(file, number, fields.removeFirst() + " " + fields.removeFirst());
            if (marker.isEmpty()) {
                trusted.add(entry);
            } else if (marker.equals("@revoked")) {
                revoked.add(entry);
            }
        }
    }

    private boolean names(String hosts) {
        if (!hosts.startsWith("|1|")) {
            return SshConfig.matches(List.of(hosts.split(",", -1)), destination.hostKeyName());
        }
        String[] saltAndHash = hosts.substring(3).split("\\|", -1);
        try {
            Mac mac = Mac.getInstance("HmacSHA1");
            mac.init(new SecretKeySpec(Base64.getDecoder().decode(saltAndHash[0]), "HmacSHA1"));
            byte[] hash = mac.doFinal(destination.hostKeyName().getBytes(UTF_8));
            return saltAndHash.length == 2
                    && Base64.getEncoder().encodeToString(hash).equals(saltAndHash[1]);
        } catch (GeneralSecurityException | IllegalArgumentException damagedLine) {
            return false;
        }
    }
}
