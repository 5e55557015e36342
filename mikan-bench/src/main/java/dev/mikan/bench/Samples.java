package dev.mikan.bench;

import java.util.ArrayList;
import java.util.List;

/** The times that repeats of one piece of work took. */
final class Samples {
    /** Work to time. It must check its own result. */
    interface Work {
        void run() throws Exception;
    }

    private final List<Double> millis = new ArrayList<>();

    /** Does the work without timing it. */
    static void warmUp(int times, Work work) throws Exception {
        new Samples().take(times, work);
    }

    /** Times the work, back to back. Call it in rounds with what it is compared to, so that drift hits both alike. */
    void take(int times, Work work) throws Exception {
        for (int i = 0; i < times; i++) {
            long start = System.nanoTime();
            work.run();
            millis.add((System.nanoTime() - start) / 1e6);
        }
    }

    /** Adds times that the work took by its own clock, in milliseconds. */
    void add(List<Double> times) {
        millis.addAll(times);
    }

    /** In milliseconds. */
    double median() {
        return percentile(50);
    }

    /** In milliseconds, by nearest rank. */
    double percentile(int percent) {
        return millis.stream().sorted().toList().get(Math.ceilDiv(millis.size() * percent, 100) - 1);
    }
}
