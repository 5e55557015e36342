package dev.mikan.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.gateway.FakeConnection.Ending;
import java.io.IOException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PolicyWatchTest extends GatewayFixture {
    private LoopbackServer echo;
    private FakeConnection toA;
    private FakeConnection toB;

    @BeforeEach
    void openTwoTunnels() throws IOException {
        echo = internet.serve(LoopbackServer.ECHO);
        sandbox.allow("a.test", "b.test:443").host("a.test", echo).host("b.test", echo);
        toA = assertPassesTls(sandbox, "a.test");
        toB = assertEchoes(sandbox.connect("b.test", 443));
    }

    @Test
    void aTunnelThatIsNoLongerAllowedIsResetAtBothEnds() throws Exception {
        sandbox.allow("b.test:443");

        assertRefused(toA, "a.test:443 NOT_ALLOWED");
        assertThat(echo.nextEnding()).containsIgnoringCase("reset");
        assertEchoes(toB);
    }

    @Test
    void aTunnelToAHostThatNowHasASecretIsResetWithNoNotice() throws Exception {
        sandbox.bindSecret("a.test");

        assertThat(toA.awaitEnding()).isEqualTo(Ending.RESET);
        assertEchoes(toB);
        assertThat(sandbox.refusals).isEmpty();
    }

    @Test
    void aTunnelOfAnyProtocolIsResetWhenItsPortIsNoLongerNamed() throws Exception {
        sandbox.allow("a.test", "b.test");

        assertThat(toB.awaitEnding()).isEqualTo(Ending.RESET);
        assertEchoes(toA);
    }

    @Test
    void aTunnelIsResetWhenItsEntryOfHostsChanges() throws Exception {
        sandbox.host("a.test", internet.serve(LoopbackServer.ECHO));

        assertThat(toA.awaitEnding()).isEqualTo(Ending.RESET);
        assertEchoes(toB);
    }

    @Test
    void oneFailedReadIsForgivenAndTwoInARowResetAll() throws Exception {
        sandbox.readsToFail.set(1);
        until(() -> sandbox.readsToFail.get() == 0);
        int reads = sandbox.policyReads.get();
        until(() -> sandbox.policyReads.get() > reads);
        assertEchoes(toA);

        sandbox.readsToFail.set(2);

        assertThat(toA.awaitEnding()).isEqualTo(Ending.RESET);
        assertThat(toB.awaitEnding()).isEqualTo(Ending.RESET);
        assertThat(sandbox.refusals).containsExactlyInAnyOrder("a.test:443 NO_POLICY", "b.test:443 NO_POLICY");
    }
}
