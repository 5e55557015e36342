package dev.mikan.backends.cloudflare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Addresses and sandbox ids. Nothing here connects. */
class NamesTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "http://bridge.invalid",
                "HTTP://192.0.2.1:8787",
                "http://127.0.0.1.invalid",
                "http://localhost.invalid"
            })
    void plainHttpBeyondLoopbackIsRefused(String url) {
        assertThatThrownBy(() -> BridgeAddress.parse(url, Optional.empty())).hasMessageContaining("Use https://");
    }

    @ParameterizedTest
    @CsvSource({
        "http://localhost:8787, ws://localhost:8787/shell",
        "http://[::1]:8787/, ws://[::1]:8787/shell",
        "https://bridge.invalid/prefix/, wss://bridge.invalid/prefix/shell"
    })
    void routesLieBelowTheAddress(String url, String route) {
        assertThat(BridgeAddress.parse(url, Optional.empty()).socketRoute("/shell"))
                .hasToString(route);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hunter2",
                "ftp://hunter2",
                "https://me:hunter2@bridge.invalid",
                "https://a.invalid/?t=hunter2",
                "https://a hunter2"
            })
    void aMalformedAddressIsRefusedAndNotEchoed(String url) {
        assertThatThrownBy(() -> BridgeAddress.parse(url, Optional.empty()))
                .hasMessageStartingWith("CLOUDFLARE_SANDBOX_URL is not an address")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void aTokenThatFitsNoHeaderIsRefusedAndNotEchoed() {
        assertThatThrownBy(() -> BridgeAddress.parse("https://bridge.invalid", Optional.of("hunter2\nx")))
                .hasMessageContaining("CLOUDFLARE_SANDBOX_TOKEN")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void anIdThatFitsIsTheOriginals() {
        assertThat(RemoteSandbox.of("My_bot", "d123").name()).isEqualTo("My_bot-d123");
        assertThat(RemoteSandbox.of("b".repeat(14), "k".repeat(48)).name())
                .doesNotContain("--")
                .hasSize(63);
    }

    @Test
    void longIdsFitCloudflaresRulesAndStayApart() {
        List<String> ids = IntStream.of(1, 14, 15, 39, 40, 62, 200)
                .mapToObj("b"::repeat)
                .flatMap(id -> IntStream.rangeClosed(0, 47)
                        .boxed()
                        .flatMap(length -> Stream.of("k".repeat(length) + "1", "k".repeat(length) + "2"))
                        .map(key -> RemoteSandbox.of(id, key).name()))
                .toList();
        assertThat(ids).doesNotHaveDuplicates().allMatch(id -> id.matches("\\w[\\w-]{0,61}\\w"));
    }
}
