package dev.mikan.contract;

import static dev.mikan.contract.ContractBase.awaitFile;
import static dev.mikan.contract.ContractBase.output;
import static dev.mikan.contract.ContractBase.unique;

import dev.mikan.Command;
import dev.mikan.Sandbox;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** A TCP server in a sandbox, as a job. The guest needs perl, or busybox's httpd and nc. */
public record GuestServer(Sandbox sandbox, String job, int port) implements AutoCloseable {
    private static final AtomicInteger BUSYBOX_PORTS = new AtomicInteger(31_000);
    private static final String SERVE = """
            mkdir "$JOB" && cd "$JOB" || exit
            if command -v perl >/dev/null; then
                exec perl -MIO::Socket::IP -e '
                    my $server = IO::Socket::IP->new(LocalHost => $ENV{ADDRESS}, Listen => 512, GetAddrInfoFlags => 0)
                        or die $@;
                    open my $file, ">", "port"; print $file $server->sockport; close $file;
                    $SIG{CHLD} = "IGNORE";
                    while (my $client = $server->accept) {
                        next if fork;
                        $SIG{CHLD} = "DEFAULT";
                        open STDIN, "<&", $client; open STDOUT, ">&", $client;
                        exec $ENV{PROGRAM} || q{while read -r line && [ ${#line} -gt 1 ]; do :; done; echo from $ADDRESS};
                    }'
            fi
            echo "from $ADDRESS" >index.html
            case $ADDRESS in *:*) ADDRESS=[$ADDRESS] ;; esac
            if [ "$PROGRAM" ]; then nc -ll -p "$PORT" -e sh -c "$PROGRAM" & else httpd -f -p "$ADDRESS:$PORT" & fi
            until netstat -ltn | grep -q ":$PORT "; do sleep 0.1; done
            printf %s "$PORT" >port
            wait""";

    /** It answers an HTTP request with text that ends in "from ADDRESS". */
    public static GuestServer web(Sandbox sandbox, String address) {
        return start(sandbox, address, "");
    }

    /** It runs a shell string for each connection to 127.0.0.1. */
    public static GuestServer running(Sandbox sandbox, String program) {
        return start(sandbox, "127.0.0.1", program);
    }

    private static GuestServer start(Sandbox sandbox, String address, String program) {
        String job = unique();
        String port = String.valueOf(BUSYBOX_PORTS.incrementAndGet());
        sandbox.jobs()
                .start(
                        job,
                        Command.of(SERVE)
                                .withEnv(Map.of("JOB", job, "ADDRESS", address, "PROGRAM", program, "PORT", port)));
        awaitFile(sandbox, job + "/port");
        return new GuestServer(sandbox, job, Integer.parseInt(output(sandbox, "cat " + job + "/port")));
    }

    @Override
    public void close() {
        sandbox.jobs().kill(job);
    }
}
