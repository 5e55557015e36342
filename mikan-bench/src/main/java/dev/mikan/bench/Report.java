package dev.mikan.bench;

import java.math.BigDecimal;
import java.util.Locale;

/** Prints figures as they come, and remembers whether every target was met. */
final class Report {
    private boolean allMet = true;

    Report(String title) {
        System.out.println("\n== " + title + " (" + Runtime.getRuntime().availableProcessors() + " cores, Java "
                + Runtime.version().feature() + ")");
    }

    void figure(String what, double value, String unit) {
        System.out.printf(Locale.ROOT, "%-76s %10.2f %s%n", what, value, unit);
    }

    void count(String what, long value) {
        System.out.printf(Locale.ROOT, "%-76s %7d%n", what, value);
    }

    void atLeast(String what, double value, double target) {
        target(what, value, "at least", target, value >= target);
    }

    void atMost(String what, double value, double target) {
        target(what, value, "at most", target, value <= target);
    }

    boolean allMet() {
        return allMet;
    }

    private void target(String what, double value, String relation, double target, boolean met) {
        allMet &= met;
        figure(
                what,
                value,
                (met ? "met: " : "MISSED: ") + relation + " "
                        + BigDecimal.valueOf(target).stripTrailingZeros().toPlainString());
    }
}
