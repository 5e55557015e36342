package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** The other process of {@link VaultFaultTest}. Its arguments are a state directory and what to do there. */
final class VaultWriter {
    private VaultWriter() {}

    static String large(long round) {
        return (round % 10 + "\n").repeat(50_000);
    }

    public static void main(String[] arguments) throws IOException {
        Path state = Path.of(arguments[0]);
        StoredVault vault = TestVaults.open(state, event -> {}).byKey("d1");
        switch (arguments[1]) {
            case "set" -> {
                System.out.println("ready");
                System.in.readAllBytes();
                IntStream.range(0, 40).forEach(i -> vault.putEnv(arguments[2] + i, "value"));
            }
            case "churn" -> {
                for (long round = 0; ; round++) {
                    vault.putEnv(Map.of("A", large(round), "B", large(round)));
                    vault.putFile("key", large(round).repeat(20).getBytes(UTF_8));
                }
            }
            default -> fillDisk(state, vault);
        }
    }

    private static void fillDisk(Path state, StoredVault vault) throws IOException {
        vault.putEnv("A", "old");
        vault.putFile("key", "old".getBytes(UTF_8), "/old");
        // Room for one page, so that a write gets part of the way.
        Path spare = Files.write(state.resolve("spare"), new byte[4096]);
        try {
            Files.write(state.resolve("filler"), new byte[1 << 20]);
        } catch (IOException full) {
            Files.delete(spare);
        }
        for (Runnable change : List.<Runnable>of(
                () -> vault.putEnv("A", large(1)), () -> vault.putFile("key", large(1).getBytes(UTF_8), "/new"))) {
            try {
                change.run();
            } catch (MikanException e) {
                System.out.println(e.kind() + " " + e.getMessage());
            }
        }
        Path directory = state.resolve("vaults/d1");
        System.out.println(vault.snapshot().variables() + " "
                + vault.files().getFirst().target() + " " + Files.readString(directory.resolve("key")) + " "
                + new TreeSet<>(List.of(directory.toFile().list())));
    }
}
