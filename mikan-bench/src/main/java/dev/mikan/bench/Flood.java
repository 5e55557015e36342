package dev.mikan.bench;

import dev.mikan.Command;
import dev.mikan.Sandbox;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicLong;

/** A command with far more output than the heap holds, and the ways to take all of it. */
record Flood(int megabytes) {
    String script() {
        return "dd if=/dev/zero bs=1000000 count=" + megabytes + " 2>/dev/null";
    }

    void through(Sandbox sandbox) {
        var count = new AtomicLong();
        var unused = sandbox.start(Command.of(script()), (stream, bytes) -> count.addAndGet(bytes.length))
                .await();
        checkWhole("the library", count.get());
    }

    /** Takes it from a program whose arguments make it run {@link #script()}. */
    void through(String... program) throws IOException {
        try (InputStream stdout = new ProcessBuilder(program).start().getInputStream()) {
            checkWhole(program[0], stdout.transferTo(OutputStream.nullOutputStream()));
        }
    }

    void report(Report report, String way, Samples times) {
        report.figure(megabytes + " MB of output, " + way, megabytes * 1e3 / times.median(), "MB/s");
    }

    private void checkWhole(String way, long bytes) {
        Tools.check(bytes == megabytes * 1_000_000L, way + " lost output");
    }
}
