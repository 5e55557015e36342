package dev.mikan.internal.egress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EgressPolicyTest {
    /** Some end in others, so that a match by letters instead of by labels would show. */
    private static final List<String> LABELS = List.of("a", "ba", "b-a", "test");

    private static final List<Integer> PORTS = List.of(22, 80, 443, 8443);

    /** The model of a rule, which compares lists of labels. A port of 0 is none. */
    private record Rule(boolean wildcard, List<String> labels, int port) {
        static Rule random(Random random) {
            boolean wildcard = random.nextBoolean();
            int count = wildcard && random.nextInt(6) == 0 ? 0 : 1 + random.nextInt(2);
            return new Rule(wildcard, pick(random, count), random.nextBoolean() ? 0 : PORTS.get(random.nextInt(4)));
        }

        boolean covers(List<String> name) {
            int extra = name.size() - labels.size();
            return (wildcard ? extra > 0 : extra == 0)
                    && name.subList(extra, name.size()).equals(labels);
        }

        HostRule parse(Random random) {
            String name = labels.isEmpty() ? "*" : (wildcard ? "*." : "") + spell(labels, random);
            return HostRule.parse(port == 0 ? name : name + ":" + port);
        }
    }

    private static List<String> pick(Random random, int count) {
        return random.ints(count, 0, LABELS.size()).mapToObj(LABELS::get).toList();
    }

    private static String spell(List<String> labels, Random random) {
        String name = String.join(".", labels) + (random.nextBoolean() ? "." : "");
        return random.nextBoolean() ? name : name.toUpperCase(Locale.ROOT);
    }

    private static List<Rule> rules(Random random, int most) {
        return Stream.generate(() -> Rule.random(random))
                .limit(random.nextInt(most + 1))
                .toList();
    }

    private static List<HostRule> parse(List<Rule> rules, Random random) {
        List<HostRule> parsed = rules.stream().map(rule -> rule.parse(random)).toList();
        assertThat(parsed).allMatch(rule -> HostRule.parse(rule.toString()).equals(rule));
        return parsed;
    }

    @Test
    void aConversationsLimitNeverWidensWhatTheOperatorAllows() {
        var inside = InetSocketAddress.createUnresolved("127.0.0.1", 0);
        var operator = new EgressSettings(
                List.of(HostRule.parse("a.example.com"), HostRule.parse("b.example.com")),
                List.of(HostRule.parse("denied.example.com")),
                Map.of(HostRule.parse("a.example.com"), inside, HostRule.parse("private.example.com"), inside),
                Optional.empty());
        List<HostRule> limit = Stream.of(
                        "a.example.com", "a.example.com:22", "private.example.com", "denied.example.com")
                .map(HostRule::parse)
                .toList();

        var filtered = new EgressPolicy(operator.limitedTo(limit), List.of(HostRule.parse("github.com")), List.of());
        assertThat(filtered.ports("a.example.com")).containsExactly(80, 443);
        assertThat(Stream.of("b.example.com", "private.example.com", "denied.example.com", "github.com"))
                .allMatch(host -> filtered.ports(host).isEmpty());

        EgressSettings open = operator.allowingOnly(limit);
        assertThat(new EgressPolicy(open, List.of(), List.of()).ports("denied.example.com"))
                .isEmpty();
        assertThat(open.target("a.example.com", 443)).contains(InetSocketAddress.createUnresolved("127.0.0.1", 443));
        assertThat(open.target("a.example.com", 22)).isEmpty();
        assertThat(open.target("private.example.com", 443)).isEmpty();
    }

    @Test
    void rulesMatchAsTheirModelDoes() {
        for (int seed = 0; seed < 500; seed++) {
            var random = new Random(seed);
            List<Rule> allow = rules(random, 4);
            List<Rule> added = rules(random, 2);
            List<Rule> deny = rules(random, 2);
            List<Rule> bound = rules(random, 3);
            var policy = new EgressPolicy(
                    new EgressSettings(parse(allow, random), parse(deny, random), Map.of(), Optional.empty()),
                    parse(added, random),
                    List.of(new BoundSecret("T", "value", "placeholder", parse(bound, random))));
            for (int n = 0; n < 10; n++) {
                List<String> labels = pick(random, 1 + random.nextInt(3));
                String host = HostRule.canonicalName(spell(labels, random)).orElseThrow();
                List<Integer> allowed = ports(labels, Stream.concat(allow.stream(), added.stream()));
                List<Integer> denied = ports(labels, deny.stream());
                List<Integer> boundTo = ports(labels, bound.stream());
                for (int port : PORTS) {
                    boolean isDenied = denied.contains(0) || denied.contains(port);
                    boolean anyProtocol = !isDenied && allowed.contains(port);
                    boolean isAllowed =
                            anyProtocol || (!isDenied && allowed.contains(0) && (port == 80 || port == 443));
                    boolean hasSecret = boundTo.contains(port) || (boundTo.contains(0) && port == 443);
                    assertThat(List.of(
                                    policy.denies(host, port),
                                    policy.allowsAnyProtocol(host, port),
                                    policy.allows(host, port),
                                    policy.ports(host).contains(port),
                                    !policy.secretsFor(host, port).isEmpty()))
                            .as("seed %d, %s:%d", seed, host, port)
                            .isEqualTo(List.of(isDenied, anyProtocol, isAllowed, isAllowed, hasSecret));
                }
            }
        }
    }

    private static List<Integer> ports(List<String> name, Stream<Rule> rules) {
        return rules.filter(rule -> rule.covers(name)).map(Rule::port).toList();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                ".",
                "*.",
                "*.*",
                "*a.test",
                "a.*.test",
                "a..test",
                "a.test..",
                "a.test:",
                "a.test:0",
                "a.test:65536",
                "a.test/x",
                "user@a.test",
                "127.1",
                "0x7f000001",
                "[::1]",
                "*.1",
                "\u212a.test",
                "a.test\nb.test"
            })
    void whatIsNoNameIsNoRule(String text) {
        assertThatThrownBy(() -> HostRule.parse(text)).hasMessageContaining("is not a host");
    }
}
