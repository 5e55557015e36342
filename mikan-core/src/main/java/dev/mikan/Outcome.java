package dev.mikan;

/** How a command ended. */
public sealed interface Outcome {
    /** The name used in JSON and logs, such as {@code timed_out}. */
    String label();

    /** It ended by itself. {@code code} is its status, or 128+N after signal N. */
    record Exited(int code) implements Outcome {
        @Override
        public String label() {
            return "exited";
        }
    }

    /** Its time ran out, and its whole process tree was ended. */
    record TimedOut() implements Outcome {
        @Override
        public String label() {
            return "timed_out";
        }
    }

    /** The caller cancelled it, and its whole process tree was ended. */
    record Cancelled() implements Outcome {
        @Override
        public String label() {
            return "cancelled";
        }
    }

    /** The sandbox's memory limit killed it. */
    record OutOfMemory() implements Outcome {
        @Override
        public String label() {
            return "out_of_memory";
        }
    }

    /** The sandbox or the connection went away. The command may have run in part; mikan does not run it again. */
    record Lost(String reason) implements Outcome {
        @Override
        public String label() {
            return "lost";
        }
    }
}
