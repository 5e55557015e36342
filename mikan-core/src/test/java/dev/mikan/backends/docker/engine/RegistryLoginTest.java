package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.util.JsonValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RegistryLoginTest {
    @TempDir
    Path root;

    private final List<String> warnings = new ArrayList<>();

    @ParameterizedTest
    @CsvSource({
        "alpine, docker.io, alpine, latest",
        "team/tool:2, docker.io, team/tool, 2",
        "index.docker.io/team/tool, docker.io, index.docker.io/team/tool, latest",
        "localhost/tool, localhost, localhost/tool, latest",
        "host.invalid:5000/a/b, host.invalid:5000, host.invalid:5000/a/b, latest",
        "host.invalid/a:1@sha256:00, host.invalid, host.invalid/a, sha256:00"
    })
    void anImagesNameGivesItsRegistryAndVersion(String image, String registry, String repository, String version) {
        assertThat(ImageReference.parse(image)).isEqualTo(new ImageReference(registry, repository, version));
    }

    @Test
    void aStoredLoginGoesToItsOwnRegistryAlone() throws IOException {
        config("{'auths': {'https://index.docker.io/v1/': {'auth': '"
                + Base64.getEncoder().encodeToString("me:a:b".getBytes(UTF_8)) + "'}}}");
        assertThat(login("docker.io"))
                .isEqualTo(Map.of("username", "me", "password", "a:b", "serveraddress", "https://index.docker.io/v1/"));
        assertThat(login("docker.io.invalid")).isEmpty();
    }

    @Test
    void aRegistrysOwnHelperComesBeforeTheStore() throws IOException {
        helper("store", "echo '{\"Username\": \"me\", \"Secret\": \"'$(cat)'\"}'");
        helper("own", "echo '{\"Username\": \"<token>\", \"Secret\": \"refresh\"}'");
        config("{'credsStore': 'store', 'credHelpers': {'a.invalid': 'own'}}");
        assertThat(login("a.invalid")).isEqualTo(Map.of("identitytoken", "refresh", "serveraddress", "a.invalid"));
        assertThat(login("b.invalid")).containsEntry("username", "me").containsEntry("password", "b.invalid");
        assertThat(warnings).isEmpty();
    }

    @Test
    void aHelperThatFailsIsAWarningWithoutItsOutput() throws IOException {
        helper("empty", "echo credentials not found in native keychain; exit 1");
        helper("broken", "echo hunter2");
        config("{'credHelpers': {'a.invalid': 'empty', 'b.invalid': 'broken', 'c.invalid': 'missing'}}");
        assertThat(login("a.invalid")).isEmpty();
        assertThat(warnings).isEmpty();
        assertThat(login("b.invalid")).isEmpty();
        assertThat(login("c.invalid")).isEmpty();
        assertThat(warnings)
                .hasSize(2)
                .asString()
                .contains("docker-credential-broken", "not on the PATH")
                .doesNotContain("hunter2");
    }

    private Map<String, String> login(String registry) throws IOException {
        String header = new RegistryLogin(
                        Map.of("DOCKER_CONFIG", root.toString(), "PATH", root + ":/bin:/usr/bin"), warnings::add)
                .header(registry)
                .orElse("");
        return JsonValue.parse(Base64.getUrlDecoder().decode(header)).fields().entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, field -> field.getValue().text()));
    }

    private void config(String json) throws IOException {
        Files.writeString(root.resolve("config.json"), json.replace('\'', '"'));
    }

    private void helper(String name, String script) throws IOException {
        Files.setPosixFilePermissions(
                Files.writeString(root.resolve("docker-credential-" + name), "#!/bin/sh\n" + script + "\n"),
                PosixFilePermissions.fromString("rwx------"));
    }
}
