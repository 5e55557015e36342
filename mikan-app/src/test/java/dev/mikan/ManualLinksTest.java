package dev.mikan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.Rigs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualLinksTest {
    private static final Pattern LINK = Pattern.compile("]\\((?!https:)([^)\\s]+)\\)");
    private static final Path DOCS = Rigs.project().resolve("docs");

    @Test
    void everyLinkLeadsToAFileAndAHeading() throws IOException {
        var pages = new ArrayList<>(pages());
        pages.addAll(List.of(DOCS.resolveSibling("README.md"), DOCS.resolveSibling("CONTRIBUTING.md")));
        var broken = new ArrayList<String>();
        for (Path page : pages) {
            for (String link : links(page)) {
                String[] parts = link.split("#", 2);
                Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
                if (Files.notExists(target)
                        || (parts.length == 2 && !anchors(target).contains(parts[1]))) {
                    broken.add(page.getFileName() + ": " + link);
                }
            }
        }
        assertThat(broken).isEmpty();
    }

    @Test
    void theIndexListsEveryPage() throws IOException {
        Path index = DOCS.resolve("README.md");
        assertThat(Stream.concat(Stream.of(index), links(index).stream().map(DOCS::resolve)))
                .containsAll(pages());
    }

    private static List<Path> pages() throws IOException {
        try (Stream<Path> files = Files.walk(DOCS)) {
            return files.filter(file -> file.toString().endsWith(".md")).toList();
        }
    }

    private static List<String> links(Path page) throws IOException {
        return LINK.matcher(Files.readString(page))
                .results()
                .map(link -> link.group(1))
                .toList();
    }

    /** As GitHub makes them. */
    private static List<String> anchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.matches("#+ .*"))
                .map(line -> line.replaceFirst("#+ ", "").toLowerCase(Locale.ROOT))
                .map(heading -> heading.replaceAll("[^a-z0-9 _-]", "").replace(' ', '-'))
                .toList();
    }
}
