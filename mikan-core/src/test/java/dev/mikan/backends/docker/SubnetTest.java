package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Finding;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class SubnetTest {
    private static final Subnet POOL = subnet("10.213.0.0/24");

    @Property(seed = "1")
    void aPieceIsFoundExactlyWhenOneIsFree(
            @ForAll @Size(max = 30) List<@IntRange(max = 100_000) Integer> picks,
            @ForAll @IntRange(max = 31) int from) {
        List<Subnet> used = picks.stream()
                .map(pick -> new Subnet(POOL.first() - 128 + pick % 512, 24 + pick % 9))
                .toList();
        List<Subnet> free = IntStream.range(0, 32)
                .mapToObj(index -> subnet("10.213.0." + (index + from) % 32 * 8 + "/29"))
                .filter(piece -> used.stream().noneMatch(piece::overlaps))
                .toList();
        assertThat(POOL.freeBlock(used, from)).isEqualTo(free.stream().findFirst());
        assertThat(POOL.freeBlocks(used)).isEqualTo(free.size());
    }

    @Example
    void routesOfEveryTableCountButDefaultRoutesDoNot() {
        String trie = """
                Id 52:
                  |-- 10.213.4.0
                     /22 universe UNICAST
                Main:
                  +-- 0.0.0.0/0 3 0 5
                     |-- 0.0.0.0
                        /1 universe UNICAST
                        /0 universe UNICAST
                     +-- 192.168.1.0/24 2 0 2
                        |-- 192.168.1.0
                           /24 link UNICAST
                        |-- 192.168.1.7
                           /32 host LOCAL
                """;
        assertThat(HostRoutes.parse(trie))
                .map(Subnet::toString)
                .containsExactly("10.213.4.0/22", "192.168.1.0/24", "192.168.1.7/32");
        assertThat(HostRoutes.read()).anyMatch(subnet("127.0.0.1/32")::overlaps);
    }

    @Example
    void doctorNamesWhatTakesUpThePoolButNotSandboxes() {
        var sandbox = new BridgeNetworks.NetworkInfo(
                "1", "mikan-sandbox-net-a", "instance", "a", List.of(subnet("10.213.0.0/29")));
        var other = new BridgeNetworks.NetworkInfo("2", "compose", "", "", List.of(subnet("10.213.0.0/17")));
        assertThat(EngineDoctor.subnets(
                        ImageOptionsTest.DEFAULTS,
                        List.of(sandbox),
                        List.of(subnet("10.213.0.0/29"), subnet("10.213.0.1/32"))))
                .isEqualTo(
                        Finding.ok("network", "sandbox.subnetPool 10.213.0.0/16 has room for 8192 running sandboxes"));
        assertThat(EngineDoctor.subnets(ImageOptionsTest.DEFAULTS, List.of(other), List.of())
                        .detail())
                .contains("4096", "the network compose");

        Finding covered = EngineDoctor.subnets(ImageOptionsTest.DEFAULTS, List.of(), List.of(subnet("10.0.0.0/8")));
        assertThat(covered.level()).isEqualTo(Finding.Level.PROBLEM);
        assertThat(covered.detail()).contains("route to 10.0.0.0/8", "Set the pool");
    }

    private static Subnet subnet(String text) {
        return Subnet.parse(text).orElseThrow();
    }
}
