package dev.mikan.internal.store.vault;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PlainSettingsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "NODE_ENV=production",
                "DB_HOST=localhost",
                "DB_HOST=db.internal:5432",
                "AWS_REGION=us-east-1",
                "PGUSER=postgres",
                "API=https://example.com/v1",
                "DATABASE_URL=postgres://localhost:5432/app",
                "API_URL=https://example.com/api/v1",
                "REPO=example/project",
                "LANG=en_US.UTF-8",
                "TZ=Europe/Berlin",
                "JAVA_HOME=/usr/lib/jvm/java-25",
                "ANYTHING=development",
                "BIND=127.0.0.1",
                "LOG_LEVEL=critical"
            })
    void plainConfigurationIsReadable(String variable) {
        String[] parts = variable.split("=", 2);
        assertThat(masked(parts[0], parts[1])).isEqualTo(parts[1]);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DB_PASSWORD=production",
                "X=ghp_a1B2c3D4e5",
                "DB_PW=localhost",
                "apiKey=production",
                "ADMIN=sunshine",
                "PIN=12345678",
                "X=correct-horse-battery",
                "DB_HOST=a1B2c3D4e5",
                "DATABASE_URL=postgres://me:word@localhost/app",
                "API_URL=https://example.com/v1?k=word",
                "API=https://example.com/x7Kq2mZp",
                "MYSQL_ROOT=sunshine",
                "DB=sunshine",
                "DB_USER=Sunshine99",
                "DB_USER=scott/tigerlily",
                "DB_CONNECTION=scott/Tigerlily42",
                "TOPIC_URL=https://example.com/qkzuwmaxrebelo",
                "SHARE=https://example.com/s/48213-99120-55731-20984",
                "ALERT_URL=https://hooks.example.com/a/b",
                "SECRET_HOST=localhost"
            })
    void whatMayBeASecretIsMasked(String variable) {
        String[] parts = variable.split("=", 2);
        assertThat(masked(parts[0], parts[1])).isEqualTo("[masked " + parts[0] + "]");
    }

    @Test
    void aRandomValueIsMaskedUnderASettingsNameAndInAUrl() {
        var random = new Random(5);
        for (int i = 0; i < 2000; i++) {
            byte[] bytes = new byte[15];
            random.nextBytes(bytes);
            for (String token : List.of(
                    Base64.getEncoder().encodeToString(bytes),
                    Base64.getUrlEncoder().encodeToString(bytes),
                    HexFormat.of().formatHex(bytes),
                    UUID.nameUUIDFromBytes(bytes).toString())) {
                assertThat(masked("APP_NAME", token)).isEqualTo("[masked APP_NAME]");
                assertThat(masked("APP_URL", "https://example.com/" + token)).isEqualTo("[masked APP_URL]");
            }
        }
    }

    @Test
    void aValueThatIsAlsoASecretOrAFileIsMasked() {
        assertThat(new ValueMask(Map.of("NODE_ENV", "production", "DB_PASSWORD", "production"), Map.of())
                        .apply("production"))
                .isEqualTo("[masked DB_PASSWORD]");
        assertThat(new ValueMask(Map.of(), Map.of("env", "production")).apply("production"))
                .isEqualTo("[masked env]");
    }

    private static String masked(String name, String value) {
        return new ValueMask(Map.of(name, value), Map.of()).apply(value);
    }
}
