package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The tools {@code read}, {@code write} and {@code edit}. */
class FileToolsTest extends ToolsFixture {
    @Test
    void readingPageByPageGivesTheWholeFile() throws IOException {
        String content = IntStream.range(0, 5000)
                .mapToObj(i -> "橘".repeat(i / 200) + i + "\n")
                .collect(Collectors.joining());
        Files.writeString(workspace.resolve("long"), content);
        Pattern more = Pattern.compile("\\[Lines \\d+ to \\d+ of 5000\\. For more, pass offset (\\d+)\\.]$");

        var read = new StringBuilder();
        for (String offset = "1"; offset != null; ) {
            String page = ok("read", "path", "long", "offset", offset);
            assertThat(page.getBytes(UTF_8).length).isLessThanOrEqualTo(50_000);
            Matcher note = more.matcher(page);
            offset = note.find() ? note.group(1) : null;
            read.append(note.replaceFirst(""));
        }

        assertThat(read.toString().equals(content)).isTrue();
        assertThat(ok("read", "path", "long", "offset", 2, "limit", 2))
                .isEqualTo("1\n2\n[Lines 2 to 3 of 5000. For more, pass offset 4.]");
        assertThat(failed("read", "path", "long", "offset", 5001)).contains("only 5000 lines");
    }

    @Test
    void readSaysWhatToDoAboutEmptyBinaryHugeAndOneLineFiles() throws IOException {
        ok(
                "bash",
                "command",
                ": >empty; head -c 9 /dev/zero >binary; yes | head -c 9000000 >huge; yes | tr -d '\\n' | head -c 70000 >line");

        assertThat(ok("read", "path", "empty")).isEqualTo("[The file is empty.]");
        assertThat(failed("read", "path", "binary")).contains("is binary");
        assertThat(ok("read", "path", "huge", "limit", 1))
                .isEqualTo("y\n[Lines 1 to 1 of a large file. For more, pass offset 2.]");
        assertThat(ok("read", "path", "line")).hasSizeLessThan(50_000).contains("Line 1 is cut");
    }
}
