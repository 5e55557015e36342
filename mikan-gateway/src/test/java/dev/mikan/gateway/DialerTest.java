package dev.mikan.gateway;

import static dev.mikan.gateway.FakeSandbox.clientHello;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.Inet6Address;
import java.util.ArrayList;
import java.util.HexFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DialerTest extends GatewayFixture {
    private static final String NOT_PUBLIC = """
            0.0.0.0 0.1.2.3 10.0.0.1 10.255.255.255 100.64.0.1 100.127.255.255 127.0.0.1 127.77.0.1 168.63.129.16
            169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1
            198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255
            :: ::1 ::a00:1 ::b00:1 ::ffff:10.0.0.1 ::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::b00:1
            100::1 2001::1 2001:db8::1 2002:7f00:1::1 2002:c0a8:101::1 3fff::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1
            ff02::1""";

    private static final String ARE_PUBLIC = """
            9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.169.0.1 198.20.0.1
            223.255.255.255 2001:200::1 2600::1 64:ff9b::b00:1 2002:b00:1::1""";

    @BeforeEach
    void allowAll() {
        sandbox.allow("*");
    }

    private FakeConnection connect(String name) {
        return sandbox.connectToWeb().send(clientHello(name));
    }

    @Test
    void aNameThatResolvesToAnAddressThatIsNotPublicIsNeverDialled() {
        for (String address : NOT_PUBLIC.split("\\s+", -1)) {
            internet.name("a.test", address);
            connect("a.test").awaitEnding();

            assertThat(sandbox.refusals).as(address).containsExactly("a.test:443 PRIVATE_ADDRESS");
            sandbox.refusals.clear();
        }
        assertThat(internet.dialled).isEmpty();
    }

    @Test
    void theNeighboursOfThoseRangesArePublic() throws Exception {
        for (String address : ARE_PUBLIC.split("\\s+", -1)) {
            assertThat(PublicAddresses.isPublic(FakeHostNetwork.address(address), internet))
                    .as(address)
                    .isTrue();
        }
    }

    @Test
    void aMappedAddressThatStayedIpv6IsJudgedAsIpv4() throws Exception {
        var loopback = Inet6Address.getByAddress(null, HexFormat.of().parseHex("00000000000000000000ffff7f000001"), -1);

        assertThat(PublicAddresses.isPublic(loopback, internet)).isFalse();
    }

    @Test
    void theHostsOwnAddressesAreRefusedInEveryForm() {
        internet.own.add(FakeHostNetwork.address(PUBLIC));
        internet.own.add(FakeHostNetwork.address("2600::1"));
        internet.name("a.test", PUBLIC, "2600::1", "64:ff9b::b00:1", "2002:b00:1::1");

        assertRefused(connect("a.test"), "a.test:443 PRIVATE_ADDRESS");
        assertRefused(connect("app.localhost"), "app.localhost:443 PRIVATE_ADDRESS");
        assertThat(internet.dialled).isEmpty();
    }

    @Test
    void theSystemKnowsItsOwnAddresses() throws Exception {
        assertThat(new SystemNetwork().isOwn(FakeHostNetwork.address("127.0.0.1")))
                .isTrue();
        assertThat(new SystemNetwork().isOwn(FakeHostNetwork.address(PUBLIC))).isFalse();
    }

    @Test
    void aNameThatTurnsPrivateLaterIsRefusedThen() throws Exception {
        internet.serve(PUBLIC, 443, LoopbackServer.ECHO);
        internet.name("a.test", PUBLIC);
        assertPassesTls(sandbox, "a.test");

        internet.name("a.test", "127.0.0.1");

        assertRefused(connect("a.test"), "a.test:443 PRIVATE_ADDRESS");
        assertThat(internet.lookups).containsExactly("a.test", "a.test");
        assertThat(internet.dialled).containsExactly(PUBLIC + ":443");
    }

    @Test
    void thePublicAddressesAreTriedInTurn() throws Exception {
        internet.serve(PUBLIC, 443, LoopbackServer.ECHO).close();
        internet.serve(OTHER_PUBLIC, 443, LoopbackServer.ECHO);
        internet.name("a.test", "10.0.0.1", PUBLIC, OTHER_PUBLIC);

        assertPassesTls(sandbox, "a.test");

        assertThat(internet.dialled).containsExactly(PUBLIC + ":443", OTHER_PUBLIC + ":443");
        assertThat(sandbox.refusals).isEmpty();
    }

    @Test
    void aHostThatDoesNotResolveOrAnswerIsUnreachable() {
        internet.name("down.test", PUBLIC);

        assertRefused(connect("down.test"), "down.test:443 UNREACHABLE");
        assertRefused(connect("unknown.test"), "unknown.test:443 UNREACHABLE");
        assertThat(sandbox.connections).isEmpty();
    }

    @Test
    void anEntryOfHostsMayNameAPrivateMachineButAllowsNothing() throws Exception {
        internet.serve("10.0.0.1", 443, LoopbackServer.ECHO);
        internet.name("inside", "10.0.0.1");
        sandbox.host("a.test", "inside", 0);
        assertPassesTls(sandbox, "a.test");

        sandbox.host("b.test", "inside", 0).allow("a.test");

        assertRefused(connect("b.test"), "b.test:443 NOT_ALLOWED");
    }

    @Test
    void oneSandboxsSlowLookupsAreBoundedAndHoldUpNoOther() throws Exception {
        internet.serve(PUBLIC, 443, LoopbackServer.ECHO);
        internet.name("a.test", PUBLIC);
        internet.name("slow.test", PUBLIC);
        var waiting = new ArrayList<FakeConnection>();
        for (int i = 0; i < 3 * HostLookups.MAX_AT_ONCE; i++) {
            waiting.add(connect("slow.test"));
        }
        until(() -> internet.lookups.size() >= HostLookups.MAX_AT_ONCE);

        // There are at most four event loops, so one of these shares the first sandbox's.
        for (int i = 0; i < 4; i++) {
            assertPassesTls(new FakeSandbox().allow("*").start(gateway), "a.test");
        }

        assertThat(internet.lookups).filteredOn("slow.test"::equals).hasSize(HostLookups.MAX_AT_ONCE);
        internet.slowNames.countDown();
        for (FakeConnection connection : waiting) {
            assertThat(connection.read(1)).containsExactly(22);
        }
    }
}
