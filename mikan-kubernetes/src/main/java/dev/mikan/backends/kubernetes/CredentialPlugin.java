package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.internal.util.JsonValue;
import dev.mikan.internal.util.Text;
import io.fabric8.kubernetes.api.model.ExecConfig;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The program that a kubeconfig's {@code exec} field names, which prints credentials. fabric8 can run it too, but mixes its
 * stderr into the answer, and then goes on with no credentials at all.
 */
final class CredentialPlugin {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /** How long a token is reused at most, and how long before its end it is replaced. */
    private static final Duration REUSE = Duration.ofMinutes(1);

    private static final int MAX_ANSWER_BYTES = 1 << 20;

    private final ExecConfig exec;
    private final ProcessBuilder command;
    private final ReentrantLock lock = new ReentrantLock();
    private JsonValue credentials = JsonValue.MISSING;
    private Instant reuseUntil = Instant.MIN;

    /** @param file the kubeconfig, from which a relative path starts */
    CredentialPlugin(ExecConfig exec, Path file, Map<String, String> environment) {
        this.exec = exec;
        String program = Objects.requireNonNullElse(exec.getCommand(), "");
        var words = new ArrayList<>(
                List.of(program.contains("/") ? file.resolveSibling(program).toString() : program));
        words.addAll(Objects.requireNonNullElse(exec.getArgs(), List.of()));
        // What it says there is for a person at a terminal, and can hold a sign-in code.
        this.command = new ProcessBuilder(words).redirectError(ProcessBuilder.Redirect.DISCARD);
        command.environment().putAll(environment);
        if (exec.getEnv() != null) {
            exec.getEnv()
                    .forEach(one ->
                            command.environment().put(one.getName(), Objects.requireNonNullElse(one.getValue(), "")));
        }
        byte[] request = JsonValue.write(Map.of(
                "apiVersion",
                String.valueOf(exec.getApiVersion()),
                "kind",
                "ExecCredential",
                "spec",
                Map.of("interactive", false)));
        command.environment().put("KUBERNETES_EXEC_INFO", new String(request, StandardCharsets.UTF_8));
    }

    /** Runs it now, and has the client use what it prints. */
    void signIn(Config config) {
        JsonValue first = current();
        if (first.text("token").isEmpty()) {
            config.setClientCertData(first.text("clientCertificateData"));
            config.setClientKeyData(first.text("clientKeyData"));
        } else {
            config.setOauthTokenProvider(() -> current().text("token"));
        }
    }

    private JsonValue current() {
        lock.lock();
        try {
            if (Instant.now().isAfter(reuseUntil)) {
                credentials = run().at("status");
                if (credentials.text("token").isEmpty()
                        && credentials.text("clientKeyData").isEmpty()) {
                    throw failure("printed no token and no certificate");
                }
                reuseUntil = reuseUntil(credentials.text("expirationTimestamp"));
            }
            return credentials;
        } finally {
            lock.unlock();
        }
    }

    private Instant reuseUntil(String expiry) {
        Instant latest = Instant.now().plus(REUSE);
        try {
            return expiry.isEmpty()
                    ? latest
                    : Collections.min(List.of(
                            latest, OffsetDateTime.parse(expiry).toInstant().minus(REUSE)));
        } catch (DateTimeParseException e) {
            throw failure("printed an expirationTimestamp that is no time");
        }
    }

    private JsonValue run() {
        try {
            Process process = command.start();
            var unused = process.onExit()
                    .completeOnTimeout(process, TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                    .thenRun(process.toHandle()::destroyForcibly);
            process.getOutputStream().close();
            byte[] answer = process.getInputStream().readNBytes(MAX_ANSWER_BYTES);
            int status = process.onExit().join().exitValue();
            if (status != 0) {
                throw failure("ended with status " + status);
            }
            return JsonValue.parse(answer);
        } catch (IOException e) {
            throw failure("failed: " + Text.reason(e));
        }
    }

    private MikanException failure(String what) {
        return new MikanException(
                MikanException.Kind.DENIED,
                "The program " + Text.quoted(String.valueOf(exec.getCommand())) + " in the kubeconfig's exec field "
                        + what + ". To see why, run as mikan's user: kubectl get pods");
    }
}
