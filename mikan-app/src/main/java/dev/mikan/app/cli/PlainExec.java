package dev.mikan.app.cli;

import dev.mikan.MikanException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.IntSupplier;

/**
 * A fast path that parses the common forms of {@code mikan exec} without picocli. Programs call exec for every command,
 * and picocli would take half of its running time: it uses reflection, and its class files are too old for class data
 * sharing. Unusual or wrong arguments fall through to {@link ExecCommand}, which has the help and the error messages.
 */
final class PlainExec {
    private static final Set<String> SINGLE_VALUED_OPTIONS =
            Set.of("--sandbox", "--state-dir", "--conversation", "--cwd", "--shell", "--timeout");

    private PlainExec() {}

    /** Runs the command and gives the exit code, or does nothing if the arguments need the full parser. */
    static OptionalInt run(String[] arguments) {
        Optional<IntSupplier> prepared;
        try {
            prepared = parse(arguments).map(ExecRequest::prepare);
        } catch (MikanException wrongUsage) {
            return OptionalInt.empty();
        }
        try {
            return prepared.isPresent() ? OptionalInt.of(prepared.get().getAsInt()) : OptionalInt.empty();
        } catch (RuntimeException e) {
            return OptionalInt.of(Failures.failed(e, ExitCodes.MIKAN_FAILED));
        }
    }

    /** Throws for a malformed duration, as the full parser would. */
    static Optional<ExecRequest> parse(String[] arguments) {
        List<String> all = List.of(arguments);
        int separator = all.indexOf("--");
        if (separator < 2 || separator == all.size() - 1 || !all.getFirst().equals("exec")) {
            return Optional.empty();
        }
        var values = new HashMap<String, String>();
        var variables = new ArrayList<String>();
        for (Iterator<String> words = all.subList(1, separator).iterator(); words.hasNext(); ) {
            String word = words.next();
            String[] parts = word.split("=", 2);
            boolean isVariable = parts[0].equals("--env") || word.equals("-e");
            boolean understood;
            if (isVariable || SINGLE_VALUED_OPTIONS.contains(parts[0])) {
                String value = parts.length == 2 ? parts[1] : words.hasNext() ? words.next() : "";
                understood = isPlain(value)
                        && (isVariable ? variables.add(value) : values.putIfAbsent(parts[0], value) == null);
            } else if (word.equals("-i")) {
                understood = values.putIfAbsent(word, word) == null;
            } else {
                understood = isPlain(word) && values.putIfAbsent("WORKSPACE", word) == null;
            }
            if (!understood) {
                return Optional.empty();
            }
        }
        String state = values.get("--state-dir");
        String timeout = values.get("--timeout");
        return Optional.ofNullable(values.get("WORKSPACE"))
                .map(workspace -> new ExecRequest(
                        new CommonOptions(
                                "exec",
                                values.get("--sandbox"),
                                state == null ? null : Arguments.path(state),
                                values.get("--conversation")),
                        Arguments.path(workspace),
                        all.subList(separator + 1, all.size()),
                        variables,
                        values.get("--cwd"),
                        values.get("--shell"),
                        timeout == null ? null : Arguments.duration(timeout),
                        values.containsKey("-i")));
    }

    /** Not empty, and not like an option. Negative numbers are common as the ids of group chats. */
    private static boolean isPlain(String value) {
        return !value.isEmpty()
                && (value.charAt(0) != '-' || (value.length() > 1 && Character.isDigit(value.charAt(1))));
    }
}
