package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.mikan.OAuthGrant;
import dev.mikan.OAuthTokens;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.testing.MikanProcess;
import dev.mikan.testing.Program;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The stand-in's tokens last an hour, and each refresh token works once. */
class TokenRefreshTest extends LoginFixture {
    private static final String SHOW = "printf %s \"$GH_TOKEN $GITHUB_OAUTH_ACCESS_TOKEN\"";

    private void pass(int minutes) {
        skew = skew.plusMinutes(minutes);
    }

    @Test
    void aTokenIsRefreshedOnceBeforeItEndsAndItsRefreshTokenNeverReachesTheSandbox() {
        signIn(link(sandbox, "/login"), "github");
        pass(40);
        assertThat(sandbox.run(SHOW).stdout()).isEqualTo("access-1 access-1");
        pass(10);
        Sandbox elsewhere = open("local").conversation("a");
        List<CompletableFuture<Result>> racing = Stream.of(sandbox, elsewhere, sandbox, elsewhere)
                .map(each -> CompletableFuture.supplyAsync(() -> each.run(SHOW), Thread::startVirtualThread))
                .toList();
        assertThat(racing).allMatch(result -> result.join().stdout().equals("access-2 access-2"));
        pass(600);
        assertThat(sandbox.run(SHOW).stdout()).isEqualTo("access-3 access-3");
        assertThat(provider.refreshes).containsExactly("refresh-1", "refresh-2");
        assertThat(sandbox.vault().files()).isEmpty();
        assertThat(sandbox.run("env; grep -rsaD skip '' /run/mikan/credentials ~ /workspace")
                        .stdout())
                .doesNotContain("refresh");
    }

    @Test
    void aRefreshTokenReachesTheVariableThatTheOperatorNamed() {
        signIn(link(sandbox, "/login"), "acme");
        pass(50);
        assertThat(sandbox.run("echo $ACME_TOKEN $ACME_REFRESH").stdout()).isEqualTo("access-2 refresh-2\n");
    }

    @Test
    void aProviderThatIsDownIsReportedAndTriedAgainLater() {
        signIn(link(sandbox, "/login"), "github");
        pass(50);
        provider.status = 503;
        Result result = sandbox.run(SHOW);
        assertThat(result.stdout()).isEqualTo("access-1 access-1");
        assertThat(result.notices())
                .singleElement()
                .asString()
                .contains("GH_TOKEN", " ends at ", "answered 503", "try again");
        provider.status = 200;
        assertThat(sandbox.run(SHOW).notices()).isEmpty();
        assertThat(provider.refreshes).hasSize(1);
        pass(2);
        assertThat(sandbox.run(SHOW).stdout()).isEqualTo("access-2 access-2");
    }

    @Test
    void aRevokedRefreshTokenIsSentOnceAndTheNoticeSaysToSignInAgain() {
        provider.reply = LoopbackProvider.TOKENS.replace("refresh-1", "revoked");
        signIn(link(sandbox, "/login"), "github");
        pass(70);
        assertThat(sandbox.run(SHOW).notices())
                .singleElement()
                .asString()
                .contains(" ended at ", "bad_refresh_token", "/login");
        pass(70);
        assertThat(sandbox.run(SHOW).notices()).singleElement().asString().contains("/login");
        assertThat(provider.refreshes).containsExactly("revoked");
    }

    @Test
    void whatAUserStoresOrRemovesIsLeftAloneEvenDuringARefresh() {
        signIn(link(sandbox, "/login"), "github");
        provider.beforeTokens = () -> sandbox.vault().putEnv("GH_TOKEN", "my own");
        pass(50);
        assertThat(sandbox.run(SHOW).stdout()).isEqualTo("my own access-2");
        sandbox.vault().removeEnv("GITHUB_OAUTH_ACCESS_TOKEN");
        assertThat(directory.resolve("state/vaults/a/env")).hasContent("GH_TOKEN=my own");
    }

    @Test
    void copiesOfAProfileShareOneRefreshAndNeverGetAnotherAccountsToken() {
        signIn(link(sandbox, "/login shared create team"), "github");
        Sandbox other = sandboxes.conversation("b");
        say(sandbox, "/login copy team");
        say(other, "/login copy team");
        pass(50);
        assertThat(sandbox.run(SHOW).stdout()).isEqualTo("access-2 access-2");
        assertThat(other.run(SHOW).stdout()).isEqualTo("access-2 access-2");
        assertThat(provider.refreshes).containsExactly("refresh-1");

        provider.reply = LoopbackProvider.TOKENS.replace("access-1", "another");
        signIn(link(sandbox, "/login shared update team"), "github");
        pass(50);
        Result result = sandbox.run(SHOW);
        assertThat(result.stdout()).isEqualTo("access-2 access-2");
        assertThat(result.notices()).singleElement().asString().contains("team no longer has that sign-in");
    }

    @Test
    void aBoundTokenIsRefreshedWithNoCommandAndKeepsItsPlaceholder() {
        PrivateFiles.write(
                directory.resolve("state/settings.json"),
                "{\"sandbox\": {\"network\": \"filtered\", \"idleTimeout\": \"5h\"}}".getBytes(UTF_8));
        sandboxes = open("local");
        sandbox = sandboxes.conversation("a");
        signIn(link(sandbox, "/login"), "github");
        String placeholders = sandbox.run(SHOW).stdout();
        pass(50);
        var unused = sandboxes.prune();
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(directory.resolve("state/vaults/a/env"))
                        .content()
                        .contains(Base64.getUrlEncoder().withoutPadding().encodeToString("access-2".getBytes(UTF_8))));
        assertThat(sandbox.run(SHOW).stdout()).startsWith("mikan_").isEqualTo(placeholders);
    }

    @Test
    void theCommandLineRefreshesToo() {
        var tokens = new OAuthTokens("access-1", Optional.of("refresh-1"), Optional.of(Duration.ofMillis(1)));
        sandbox.vault().putGrant(new OAuthGrant("acme", List.of("ACME_TOKEN"), Optional.empty(), tokens), List.of());
        Program result = MikanProcess.in(directory)
                .env(provider.environment())
                .env("MIKAN_STATE_DIR", directory.resolve("state").toString())
                .run("exec", "--sandbox=local", "--conversation=a", directory + "/workspace", "--", "echo $ACME_TOKEN");
        assertThat(result.orThrow()).isEqualTo("access-2");
    }
}
