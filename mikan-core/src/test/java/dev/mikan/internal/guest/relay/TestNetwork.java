package dev.mikan.internal.guest.relay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.internal.guest.shell.ProcessChannel;
import dev.mikan.spi.RelayConnector;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A network namespace with only a loopback interface, in which a test runs helpers and Python programs. */
final class TestNetwork implements AutoCloseable {
    private static final String PYTHON = "/usr/bin/python3";

    private static final String HOLD = """
            import fcntl, socket, struct, sys
            SIOCSIFFLAGS, IFF_UP = 0x8914, 1
            fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack('16sH22x', b'lo', IFF_UP))
            print('up', flush=True)
            sys.stdin.read()
            """;

    private static final String PRELUDE = """
            import hashlib, os, socket, struct, sys, threading
            socket.setdefaulttimeout(100)
            def connect(port=443, address='127.77.0.1'): return socket.create_connection((address, port))
            def read_all(s): return b''.join(iter(lambda: s.recv(1 << 20), b''))
            def ending(s):
                try: return 'end after %d' % len(read_all(s))
                except ConnectionResetError: return 'reset'
            def connect_and_read():
                try: return ending(connect())
                except ConnectionResetError: return 'reset'  # It came before connect() had returned.
            def ask(query):
                s = socket.socket(type=socket.SOCK_DGRAM)
                s.connect(('127.0.0.1', 53))
                s.send(query)
                return s
            """;

    /** A running Python program, which a test follows line by line. */
    record Guest(Process process) {
        String line() throws IOException {
            return process.inputReader(UTF_8).readLine();
        }

        /** Lets it go on from {@code input()}. */
        void proceed() throws IOException {
            process.getOutputStream().write('\n');
            process.getOutputStream().flush();
        }
    }

    private final Path helper;
    private final Process holder;
    private final List<Process> processes = new CopyOnWriteArrayList<>();

    TestNetwork(Path directory) throws IOException {
        assumeTrue(Files.isExecutable(Path.of(PYTHON)), "python3 is not installed");
        String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
        helper = Files.write(directory.resolve("helper"), HelperBinaries.read(processor));
        helper.toFile().setExecutable(true);
        holder = start(List.of("unshare", "--map-root-user", "--net", PYTHON, "-c", HOLD));
        String said = new Guest(holder).line();
        assumeTrue("up".equals(said), "no network namespace can be made here: " + said);
    }

    RelayConnector connector() {
        return receiver -> ProcessChannel.start(new ProcessBuilder(inside(helper.toString(), "relay")), receiver);
    }

    Guest python(String program) throws IOException {
        return new Guest(start(inside(PYTHON, "-u", "-c", PRELUDE + program)));
    }

    private List<String> inside(String... command) {
        var words = new ArrayList<>(
                List.of("nsenter", "--target", String.valueOf(holder.pid()), "-U", "-n", "--preserve-credentials"));
        words.addAll(List.of(command));
        return words;
    }

    private Process start(List<String> command) throws IOException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        processes.add(process);
        return process;
    }

    @Override
    public void close() {
        processes.forEach(Process::destroyForcibly);
    }
}
