package dev.mikan.app.preview;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.eclipse.jetty.http.HttpURI;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PreviewOriginsTest {
    private static final String SECRET = "0123456789abcdef".repeat(2);

    @ParameterizedTest
    @CsvSource({
        "https://*.example.com, https://*.example.com/",
        "HTTPS://*.Example.com:443/, https://*.example.com/",
        "http://*.a.example.com:8080, http://*.a.example.com:8080/"
    })
    void theSecretTakesThePlaceOfTheStar(String template, String link) {
        assertThat(PreviewOrigins.parse(template).link(SECRET, 8181)).hasToString(link.replace("*", SECRET));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "https://example.com", "*.example.com", "https://example.com/*", "https://*.example.com/path",
                "https://a.*.example.com", "https://*.10.0.0.1", "https://*.example.com:70000", "ftp://*.example.com"
            })
    void aTemplateThatGivesNoOriginOfItsOwnIsRefused(String template) {
        assertThatThrownBy(() -> PreviewOrigins.parse(template)).hasMessageContaining("--preview-url needs");
    }

    @ParameterizedTest
    @CsvSource({
        "*.example.com:8181, https://*.example.com",
        "*.localhost:9000, http://*.localhost:9000",
        "*.localhost, http://*.localhost",
        "mikan.example.com,",
        "mikan.localhost,",
        "*.example.org,"
    })
    void onlyASecretUnderTheDomainOrUnderLocalhostIsAPreviewsHost(String host, String origin) {
        assertThat(PreviewOrigins.parse("https://*.example.com")
                        .match(HttpURI.from("http://" + host.replace("*", SECRET) + "/"))
                        .map(match -> match.origin().replace(match.secret(), "*"))
                        .orElse(null))
                .isEqualTo(origin);
    }
}
