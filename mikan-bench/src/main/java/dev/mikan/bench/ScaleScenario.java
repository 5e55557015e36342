package dev.mikan.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** One {@code mikan serve} with 1,000 conversations, each with a real container, and 200 of them running. */
final class ScaleScenario implements Scenario {
    private static final int KNOWN = 1000;
    private static final int RUNNING = 200;
    private static final int TIMED = 10_000;
    private static final int COMPARED = 60;

    @Override
    public void run(Path scratch, Report report) throws Exception {
        try (var server = new Server("image:" + Tools.BUSYBOX, scratch, "{\"sandbox\": {\"idleTimeout\": \"2h\"}}")) {
            each(0, KNOWN - RUNNING, id -> {
                server.run(id, "true");
                stop(server, id);
            });
            // A conversation's second command opens its second shell.
            each(KNOWN - RUNNING, KNOWN, id -> Samples.warmUp(3, () -> server.run(id, "true")));
            long running = count("ps", "-q");
            long known = count("ps", "-aq");
            Tools.check(running == RUNNING && known == KNOWN, running + " containers run, of " + known);

            var turn = new AtomicInteger();
            Samples.Work anyOfThem = () -> server.run(id(KNOWN - 1 - turn.getAndIncrement() % RUNNING), "true");
            Samples.Work theLast = () -> server.run(id(KNOWN - 1), "true");
            // Long enough for both JVMs to finish compiling, which would otherwise slow only the first figure.
            Samples.warmUp(20_000, anyOfThem);
            var inTurn = new Samples();
            var oneOfMany = new Samples();
            for (int round = 0; round < 10; round++) {
                inTurn.take(TIMED / 10, anyOfThem);
                oneOfMany.take(TIMED / 10, theLast);
            }
            long threads = server.status("Threads");

            each(KNOWN - RUNNING, KNOWN - 1, id -> stop(server, id));
            var alone = new Samples();
            alone.take(TIMED, theLast);

            var resume = new Samples();
            var create = new Samples();
            for (int n = 0; n < COMPARED; n++) {
                String old = id(n);
                String fresh = id(KNOWN + n);
                resume.take(1, () -> server.run(old, "true"));
                stop(server, old);
                create.take(1, () -> server.run(fresh, "true"));
                stop(server, fresh);
            }

            report.figure("Warm true over HTTP, 1 running, median", alone.median(), "ms");
            report.figure("The same with 200 running", oneOfMany.median(), "ms");
            report.figure("On each of the 200 in turn", inTurn.median(), "ms");
            report.atMost("At 200 / at 1", oneOfMany.median() / alone.median(), 1.5);
            report.atMost("In turn on 200 / at 1", inTurn.median() / alone.median(), 1.5);
            report.count("Threads of mikan at 200", threads);
            report.atMost("Peak resident memory of mikan, MB", server.status("VmHWM") * 1024 / 1e6, 300);
            report.figure("Creating a sandbox, with 1,000 known, median", create.median(), "ms");
            report.figure("Resuming a stopped one, median", resume.median(), "ms");
            report.atMost("Resuming / creating", resume.median() / create.median(), 1);
        }
    }

    private interface Step {
        void take(String id) throws Exception;
    }

    private static void each(int from, int to, Step step) throws Exception {
        try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
            List<Callable<Boolean>> steps = IntStream.range(from, to)
                    .<Callable<Boolean>>mapToObj(n -> () -> {
                        step.take(id(n));
                        if (n % 100 == 99) {
                            System.err.println("(conversation " + (n + 1) + ")");
                        }
                        return true;
                    })
                    .toList();
            for (Future<Boolean> done : threads.invokeAll(steps)) {
                done.get();
            }
        }
    }

    private static void stop(Server server, String id) throws IOException, InterruptedException {
        var unused = server.send("POST", Server.conversation(id) + "/stop", new byte[0]);
    }

    private static long count(String verb, String flags) throws IOException, InterruptedException {
        return Tools.run("docker", verb, flags).lines().count();
    }

    private static String id(int number) {
        return "c" + number;
    }
}
