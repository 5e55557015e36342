package dev.mikan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.spi.BackendProvider;
import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ModesPageTest {
    @Test
    void theCapabilityTableSaysWhatTheBackEndsDeclare() throws IOException {
        List<List<String>> table = Files.readAllLines(Rigs.project().resolve("docs/modes/README.md")).stream()
                .dropWhile(line -> !line.startsWith("| Capability"))
                .takeWhile(line -> line.startsWith("|"))
                .map(line -> Stream.of(line.substring(1, line.length() - 1).split("\\|", -1))
                        .map(String::strip)
                        .toList())
                .toList();
        List<String> header = table.getFirst();
        List<List<String>> rows = table.subList(2, table.size());
        Function<List<String>, Capability> capability =
                row -> Capability.valueOf(row.getFirst().replace("`", ""));

        var documented = new TreeMap<String, Set<Capability>>();
        for (String mode : header.subList(2, header.size())) {
            documented.put(
                    mode,
                    rows.stream()
                            .filter(row -> row.get(header.indexOf(mode)).equals("yes"))
                            .map(capability)
                            .collect(Collectors.toSet()));
        }
        var declared = new TreeMap<String, Set<Capability>>();
        ServiceLoader.load(BackendProvider.class)
                .forEach(provider -> declared.put(provider.scheme(), provider.capabilities()));

        assertThat(rows.stream().map(capability)).containsExactly(Capability.values());
        assertThat(documented).isEqualTo(declared);
    }
}
