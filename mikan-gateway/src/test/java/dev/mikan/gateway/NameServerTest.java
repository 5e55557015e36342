package dev.mikan.gateway;

import static dev.mikan.gateway.FakeSandbox.A;
import static dev.mikan.gateway.FakeSandbox.AAAA;
import static dev.mikan.gateway.FakeSandbox.query;
import static dev.mikan.internal.egress.GuestNetwork.WEB_ADDRESS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class NameServerTest extends GatewayFixture {
    private static final String EMPTY = "beef" + "8180" + "0001000000000000";
    private static final String NXDOMAIN = "beef" + "8183" + "0001000000000000";
    private static final String FORMERR = "beef" + "8181" + "0000000000000000";

    private String reply(byte[] packet) {
        return HexFormat.of().formatHex(sandbox.ask(packet).join());
    }

    @Test
    void anAllowedNameGetsTheSharedAddressAndItsQuestionBackAsItWasSpelt() {
        sandbox.allow("a.test");

        assertThat(reply(query("A.tEst", A)))
                .isEqualTo("beef81800001000100000000" + "0141" + "0474457374" + "00" + "00010001" + "c00c00010001"
                        + "00000005" + "0004" + "7f4d0001");
        assertThat(sandbox.listening).isEmpty();
        assertThat(internet.lookups).isEmpty();
    }

    @Test
    void anAllowedNameHasNoOtherRecords() {
        sandbox.allow("a.test");

        assertThat(reply(query("a.test", AAAA))).startsWith(EMPTY);
        assertThat(reply(query("a.test", 16))).startsWith(EMPTY);
        assertThat(sandbox.refusals).isEmpty();
    }

    @Test
    void anyOtherNameDoesNotExistAndIsRecordedOnce() {
        sandbox.allow("*.example.test", "db.test:1").deny("bad.example.test", "db.test:1", "other.test:22");

        for (String name : new String[] {"Example.test", "bad.example.test", "db.test", "other.test"}) {
            assertThat(reply(query(name, A))).startsWith(NXDOMAIN);
            assertThat(reply(query(name, AAAA))).startsWith(NXDOMAIN);
        }

        assertThat(sandbox.refusals)
                .containsExactly(
                        "Example.test:0 NOT_ALLOWED",
                        "bad.example.test:0 DENIED",
                        "db.test:0 DENIED",
                        "other.test:0 NOT_ALLOWED");
        assertThat(internet.lookups).isEmpty();
    }

    @Test
    void theAnswerWaitsUntilTheRefusalIsRecorded() {
        sandbox.recording = new CompletableFuture<>();

        var reply = sandbox.ask(query("a.test", A));
        assertThat(reply).isNotDone();
        sandbox.recording.complete(null);

        assertThat(reply).isCompleted();
    }

    @Test
    void withNoPolicyNoNameExistsButLocalhost() {
        sandbox.allow("*").readsToFail.set(Integer.MAX_VALUE);

        assertThat(reply(query("a.test", A))).startsWith(NXDOMAIN);
        assertThat(sandbox.lookUp("app.localhost")).contains(FakeSandbox.address("127.0.0.1"));
        assertThat(sandbox.refusals).containsExactly("a.test:0 NO_POLICY");
    }

    @Test
    void whatIsNoNameDoesNotExistEvenIfAllIsAllowed() {
        sandbox.allow("*");

        assertThat(reply(query("10.0.0.1", A))).startsWith(NXDOMAIN);
        assertThat(reply(query("a\nb.test", A))).startsWith(NXDOMAIN);
        assertThat(sandbox.refusals).isEmpty();
    }

    @Test
    void junkGetsFormerrOrSilence() {
        byte[] good = query("a.test", A);
        byte[] response = good.clone();
        response[2] |= (byte) 0x80;
        byte[] twoQuestions = good.clone();
        twoQuestions[5] = 2;
        byte[] pointsToItself = good.clone();
        pointsToItself[12] = (byte) 0xc0;
        pointsToItself[13] = 12;

        assertThat(reply(new byte[11])).isEmpty();
        assertThat(reply(response)).isEmpty();
        assertThat(reply(twoQuestions)).isEqualTo(FORMERR);
        assertThat(reply(pointsToItself)).isEqualTo(FORMERR);
        assertThat(reply(Arrays.copyOf(good, good.length - 1))).isEqualTo(FORMERR);
    }

    @Test
    void aQueryWithEdnsIsAnsweredWithoutIt() {
        sandbox.allow("a.test");
        byte[] plain = query("a.test", A);
        byte[] extended = Arrays.copyOf(plain, plain.length + 11);
        extended[11] = 1;
        extended[plain.length + 2] = 41;

        assertThat(reply(extended)).isEqualTo(reply(plain));
    }

    @Test
    void aNameWithANamedPortGetsItsOwnAddressWhichListensOnAllItsPorts() {
        sandbox.allow("a.test", "a.test:22").deny("a.test:80");

        var own = sandbox.lookUp("a.test").orElseThrow();

        assertThat(own.isLoopbackAddress()).isTrue();
        assertThat(own).isNotEqualTo(WEB_ADDRESS);
        assertThat(sandbox.listening)
                .containsExactlyInAnyOrder(own.getHostAddress() + ":22", own.getHostAddress() + ":443");
    }

    @Test
    void ifTheGuestHasTakenANamedPortOnlyTheWebIsLeft() {
        sandbox.allow("a.test", "*.test:22").takenPorts.add(22);

        assertThat(sandbox.lookUp("a.test")).contains(WEB_ADDRESS);
        assertThat(sandbox.lookUp("b.test")).isEmpty();
        assertThat(sandbox.refusals).containsExactly("b.test:0 UNREACHABLE");
    }

    @Test
    void namesWhoseHashesCollideGetDifferentAddresses() {
        sandbox.allow("*:22");
        var slots = new HashMap<Integer, String>();
        var random = new Random(1);
        String first = null;
        String second = null;
        while (first == null) {
            second = Long.toHexString(random.nextLong()) + ".test";
            first = slots.put(NameAddresses.firstSlot(second), second);
        }

        var ofFirst = sandbox.lookUp(first);
        var ofSecond = sandbox.lookUp(second);

        assertThat(ofFirst).isPresent();
        assertThat(ofSecond).isPresent().isNotEqualTo(ofFirst);
        assertThat(sandbox.lookUp(second)).isEqualTo(ofSecond);
        assertThat(sandbox.lookUp(first)).isEqualTo(ofFirst);
    }

    @Test
    void aFullTableKeepsItsNamesAndServesNewOnesOnTheWebPorts() {
        sandbox.allow("*", "*:22");
        var first = sandbox.lookUp("n0.test");
        for (int i = 1; i < NameAddresses.MAX_NAMES; i++) {
            assertThat(sandbox.lookUp("n" + i + ".test").orElseThrow()).isNotEqualTo(WEB_ADDRESS);
        }

        assertThat(sandbox.lookUp("more.test")).contains(WEB_ADDRESS);
        assertThat(sandbox.lookUp("n0.test")).isEqualTo(first);
    }
}
