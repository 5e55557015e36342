package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ChatMessage;
import dev.mikan.Command;
import dev.mikan.Completion;
import dev.mikan.Event;
import dev.mikan.Execution;
import dev.mikan.Finding;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.Vault;
import dev.mikan.Vaults;
import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the library does above any back end, seen through {@code host}. */
class SandboxesTest {
    @TempDir
    Path top;

    private final List<Event> events = new CopyOnWriteArrayList<>();

    private Sandboxes.Builder builder() {
        return Sandboxes.builder()
                .workspace(top.resolve("workspace"))
                .stateDirectory(top.resolve("state"))
                .onEvent(events::add);
    }

    private void settings(String sandbox) {
        PrivateFiles.write(top.resolve("state/settings.json"), ("{\"sandbox\": " + sandbox + "}").getBytes(UTF_8));
    }

    @Test
    void aCommandIsReportedBeforeItRunsAndStaysMaskedIfItsSecretIsRemovedMeanwhile() {
        try (Sandboxes sandboxes = builder().open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            sandbox.vault().putEnv("KEY", "tangerine-1");
            String script = ": %s; until [ -e go ]; do sleep 0.05; done";
            Execution execution = sandbox.start(Command.of(script.formatted("tangerine-1")), (stream, bytes) -> {});
            var started = new Event.CommandStarted(sandbox.id(), script.formatted("[masked KEY]"));
            Awaitility.await().until(() -> events.contains(started));

            sandbox.vault().removeEnv("KEY");
            sandbox.run("touch go");

            assertThat(execution.await().outcome()).isEqualTo(new Outcome.Exited(0));
            assertThat(events).containsOnlyOnce(started);
            assertThat(events.toString()).doesNotContain("tangerine-1");
        }
    }

    @Test
    void mikansOwnSecretsReachNoCommand() {
        var environment = Map.of(
                "PATH",
                System.getenv("PATH"),
                "USERS_OWN",
                "kept",
                "MIKAN_API_TOKEN",
                "secret",
                "CLOUDFLARE_SANDBOX_TOKEN",
                "secret",
                "GITHUB_OAUTH_CLIENT_SECRET",
                "secret",
                "ACME_KEY",
                "secret",
                "OAUTH_SERVICES_JSON",
                "[{\"clientSecretEnvKey\": \"ACME_KEY\"}]");
        try (Sandboxes sandboxes = builder().environment(environment).open()) {
            assertThat(sandboxes.conversation("a").run("env").stdout())
                    .contains("USERS_OWN=kept")
                    .doesNotContainIgnoringCase("secret");
        }
    }

    @Test
    void aCollectedStreamKeepsItsHeadAndTailJustPastTheLimit() {
        try (Sandboxes sandboxes = builder().open()) {
            IntFunction<Result> print = bytes ->
                    sandboxes.conversation("a").run("printf a; head -c " + (bytes - 2) + " /dev/zero; printf z");
            assertThat(print.apply(Result.MAX_BYTES).truncated()).isFalse();
            Result cut = print.apply(Result.MAX_BYTES + 1);
            assertThat(cut.truncated()).isTrue();
            assertThat(cut.stdoutBytes())
                    .hasSize(Result.MAX_BYTES)
                    .startsWith('a')
                    .endsWith('z');
        }
    }

    @Test
    void theThirtyThirdCommandWaitsAndCanBeCancelledWhileItDoes() {
        try (Sandboxes sandboxes = builder().open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            var started = new AtomicInteger();
            Supplier<Execution> start = () ->
                    sandbox.start(Command.of("printf x; sleep 300"), (stream, bytes) -> started.incrementAndGet());
            List<Execution> first = Stream.generate(start).limit(32).toList();
            Awaitility.await().atMost(Duration.ofMinutes(1)).until(() -> started.get() == 32);
            Execution cancelled = start.get();
            Execution waiting = start.get();
            assertThat(sandboxes.conversation("b").run("echo free").stdout()).isEqualTo("free\n");
            assertThat(waiting.await(Duration.ofMillis(300))).isEmpty();
            cancelled.cancel();
            assertThat(cancelled.await().outcome()).isEqualTo(new Outcome.Cancelled());
            assertThat(started).hasValue(32);
            first.getFirst().cancel();
            Awaitility.await().atMost(Duration.ofMinutes(1)).until(() -> started.get() == 33);
        }
    }

    @Test
    void aTimeoutHoldsWhenTheListenerNeverReturns() {
        var never = new CompletableFuture<Void>();
        try (Sandboxes sandboxes = builder().open()) {
            Completion end = sandboxes
                    .conversation("a")
                    .start(Command.of("yes").withTimeout(Duration.ofMillis(500)), (stream, bytes) -> never.join())
                    .await();
            assertThat(end.outcome()).isEqualTo(new Outcome.TimedOut());
            assertThat(end.notices()).singleElement().asString().contains("dropped");
        } finally {
            never.complete(null);
        }
    }

    @Test
    void aListenerThatFailsEndsItsCommand() {
        try (Sandboxes sandboxes = builder().open()) {
            Execution execution = sandboxes.conversation("a").start(Command.of("yes"), (stream, bytes) -> {
                throw new IOException("gone");
            });
            assertThatThrownBy(execution::await).hasMessageContaining("gone");
        }
    }

    @Test
    void anInterruptCancelsTheCommandAndHarmsNothingElse() {
        try (Sandboxes sandboxes = builder().open()) {
            Thread.currentThread().interrupt();
            Outcome outcome = sandboxes.conversation("a").run("sleep 300").outcome();
            assertThat(Thread.interrupted()).isTrue();
            assertThat(outcome).isEqualTo(new Outcome.Cancelled());
            assertThat(sandboxes.conversation("a").run("echo on").stdout()).isEqualTo("on\n");
        }
    }

    @Test
    void anEventShowsTheCommandButNoVaultValue() {
        try (Sandboxes sandboxes = builder().open()) {
            Sandbox sandbox = sandboxes.conversation("a");
            sandbox.vault().putEnv("TOKEN", "hunter2hunter2");
            sandbox.run(": pasted hunter2hunter2");
            sandbox.jobs().start(Command.of(": job hunter2hunter2"));
            assertThat(events.toString() + sandbox.jobs().list())
                    .contains(": pasted", ": job")
                    .doesNotContain("hunter2");
        }
    }

    @Test
    void aLimitThatCannotBeEnforcedGetsOneWarningButNoNetworkIsRefused() {
        settings("{\"memory\": \"1g\"}");
        try (Sandboxes sandboxes = builder().open()) {
            sandboxes.conversation("a").run("true");
        }
        assertThat(events)
                .filteredOn(Event.Warning.class::isInstance)
                .singleElement()
                .asString()
                .contains("not enforced in host");
        settings("{\"network\": \"none\"}");
        assertThatThrownBy(builder()::open).hasMessageContaining("sandbox.network: none needs image:");
    }

    @Test
    void lookingChangesNothing() {
        try (Sandboxes sandboxes = builder().open()) {
            assertThat(sandboxes.conversation("a").status().lastUse()).isEmpty();
            Vault vault = sandboxes.conversation("a").vault();
            assertThat(vault.envNames()).isEmpty();
            assertThatThrownBy(() -> vault.importEnv("broken".getBytes(UTF_8), ".env"))
                    .hasMessageContaining("line 1");
            assertThat(sandboxes.list()).isEmpty();
        }
        assertThat(builder().diagnose()).extracting(Finding::subject).contains("java", "settings", "isolation");
        assertThat(top).isEmptyDirectory();
    }

    @Test
    void aVaultThatWasOnlyLookedAtNeverBecomesAnothersOwn() {
        Vaults vaults = builder().openVaults();
        Vault lookedAt = vaults.conversation("d123");
        assertThat(lookedAt.envNames()).isEmpty();
        vaults.conversation("D123").putEnv("A", "1");
        lookedAt.putEnv("B", "2");
        assertThat(vaults.conversation("D123").name()).isEqualTo("d123");
        assertThat(vaults.conversation("D123").envNames()).containsExactly("A");
        assertThat(lookedAt.envNames()).containsExactly("B");
    }

    @ParameterizedTest
    @CsvSource({
        "/pi-sandbox,Sandbox: host", "' /SANDBOX@my_bot ',Sandbox: host", "/sandbox @bot,Sandbox: host",
                "/sandbox Boost @bot,boost needs image:",
        "/sandbox boost@bot,boost needs image:", "/pi-sandbox full,Only an administrator",
                "/pi-sandbox private,needs image:", "/sandbox x,Use /pi-sandbox"
    })
    void aChatCommandIsAnsweredHoweverItIsSpelled(String text, String reply) {
        try (Sandboxes sandboxes = builder().open()) {
            assertThat(sandboxes
                            .conversation("a")
                            .chat(new ChatMessage(text, true, false))
                            .orElseThrow())
                    .contains(reply);
            assertThat(sandboxes.conversation("a").chat(new ChatMessage("/sandboxes/run.sh", true, true)))
                    .isEmpty();
        }
    }
}
