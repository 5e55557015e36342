package dev.mikan.bench;

import java.util.List;
import java.util.function.Function;

/** The three ways to the server that are compared. */
record CurlWays(Curl direct, Curl filtered, Curl withSecret) {
    /** In milliseconds. */
    record Medians(double direct, double filtered, double withSecret) {
        void reportTimes(Report report, String what) {
            report.figure(what + ", direct", direct, "ms");
            report.figure(what + ", filtered", filtered, "ms");
            report.figure(what + ", with a secret", withSecret, "ms");
        }

        void reportRates(Report report, String what, long bytes) {
            report.figure(what + ", direct", bytes / 1e3 / direct, "MB/s");
            report.figure(what + ", filtered", bytes / 1e3 / filtered, "MB/s");
            report.figure(what + ", with a secret", bytes / 1e3 / withSecret, "MB/s");
        }
    }

    /** Does the work without timing it. Only the gateway has anything to warm, so the direct way is left out. */
    void warmUp(int rounds, Function<Curl, List<Double>> work) {
        for (int round = 0; round < rounds; round++) {
            var unused = List.of(work.apply(filtered), work.apply(withSecret));
        }
    }

    /** The ways take turns, and each round begins with another. */
    Medians measure(int rounds, Function<Curl, List<Double>> work) {
        List<Curl> ways = List.of(direct, filtered, withSecret);
        List<Samples> times = List.of(new Samples(), new Samples(), new Samples());
        for (int round = 0; round < rounds; round++) {
            for (int turn = 0; turn < ways.size(); turn++) {
                int way = (round + turn) % ways.size();
                times.get(way).add(work.apply(ways.get(way)));
            }
        }
        return new Medians(
                times.get(0).median(), times.get(1).median(), times.get(2).median());
    }
}
