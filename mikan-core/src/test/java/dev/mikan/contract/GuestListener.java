package dev.mikan.contract;

import static dev.mikan.contract.ContractBase.awaitFile;
import static dev.mikan.contract.ContractBase.output;
import static dev.mikan.contract.ContractBase.unique;

import dev.mikan.Command;
import dev.mikan.Sandbox;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;

/** A server inside a sandbox that answers with a word of its own. The guest needs perl, or busybox's httpd and nc. */
final class GuestListener implements AutoCloseable {
    private static final String SERVE = """
            mkdir "$WORD" && cd "$WORD" || exit
            if command -v perl >/dev/null; then
                exec perl -MIO::Socket::INET -e '
                    my $server = IO::Socket::INET->new(LocalAddr => $ENV{ADDRESS}, Listen => 5) or die;
                    open my $file, ">", "port"; print $file $server->sockport; close $file;
                    while (my $client = $server->accept) { print $client $ENV{WORD} }'
            fi
            echo "$WORD" >index.html
            httpd -f -p "$ADDRESS:$PORT" &
            until netstat -ltn | grep -q ":$PORT "; do sleep 0.1; done
            printf %s "$PORT" >port
            wait""";
    private static final String FETCH = """
            if command -v perl >/dev/null; then
                exec perl -MIO::Socket::INET -e '
                    my $server = IO::Socket::INET->new(PeerAddr => "$ENV{ADDRESS}:$ENV{PORT}", Timeout => 3) or exit;
                    print <$server>'
            fi
            printf 'GET / HTTP/1.0\\r\\n\\r\\n' | nc -w 3 "$ADDRESS" "$PORT"
            """;
    private static final Pattern OWN_ADDRESS = Pattern.compile("([\\d.]+)\\s+/32 host LOCAL");

    private final Sandbox sandbox;
    private final boolean onAllAddresses;
    private final String word = unique();
    private final String port;

    GuestListener(Sandbox sandbox, boolean onAllAddresses) {
        this.sandbox = sandbox;
        this.onAllAddresses = onAllAddresses;
        sandbox.jobs()
                .start(
                        word,
                        Command.of(SERVE)
                                .withEnv("WORD", word)
                                .withEnv("ADDRESS", onAllAddresses ? "0.0.0.0" : "127.0.0.1")
                                .withEnv(
                                        "PORT",
                                        String.valueOf(
                                                ThreadLocalRandom.current().nextInt(20_000, 30_000))));
        awaitFile(sandbox, word + "/port");
        this.port = output(sandbox, "cat " + word + "/port");
    }

    /** The IPv4 addresses at which it listens. */
    List<String> addresses() {
        if (!onAllAddresses) {
            return List.of("127.0.0.1");
        }
        return OWN_ADDRESS
                .matcher(output(sandbox, "cat /proc/net/fib_trie"))
                .results()
                .map(match -> match.group(1))
                .distinct()
                .toList();
    }

    boolean answers(Sandbox client, String address) {
        return client.run(Command.of(FETCH).withEnv("ADDRESS", address).withEnv("PORT", port))
                .stdout()
                .contains(word);
    }

    @Override
    public void close() {
        sandbox.jobs().kill(word);
    }
}
