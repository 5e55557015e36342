package dev.mikan.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonValueTest {
    @Test
    void convertsEachItemOfAList() throws IOException {
        assertThat(ids(stream("[{\"Id\": \"a\", \"Names\": [[], {}]}, {\"Id\": \"b\"}]")))
                .containsExactly("a", "b");
    }

    @ParameterizedTest
    @ValueSource(strings = {"[]", "null", ""})
    void readsNoItemsFromAnEmptyListing(String text) throws IOException {
        assertThat(ids(stream(text))).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"[", "[{\"Id\": \"a\"}", "[{\"Id\": \"a\"},", "[hunter2]"})
    void refusesAListThatIsCutShortOrMalformed(String text) {
        assertThatThrownBy(() -> ids(stream(text))).hasMessage("it is not valid JSON");
    }

    @Test
    void reportsABrokenConnectionAsThat() throws IOException {
        InputStream closed = InputStream.nullInputStream();
        closed.close();
        assertThatThrownBy(() -> ids(new SequenceInputStream(stream("[{}, "), closed)))
                .isInstanceOf(IOException.class)
                .hasMessage("Stream closed");
    }

    private static List<String> ids(InputStream in) throws IOException {
        return JsonValue.parseItems(in, item -> item.text("Id"));
    }

    private static InputStream stream(String text) {
        return new ByteArrayInputStream(text.getBytes(UTF_8));
    }
}
