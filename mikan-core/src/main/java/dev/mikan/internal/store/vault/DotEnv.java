package dev.mikan.internal.store.vault;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import dev.mikan.internal.util.TextFiles;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a {@code .env} file as people write them. Nothing is expanded. An error names the line and never its content,
 * which may be a secret.
 */
final class DotEnv {
    private static final Pattern NAME = Pattern.compile("(?:export\\h+)?([A-Za-z_]\\w*)\\h*=");

    private final String text;
    private final String source;
    private int position;
    private int entryStart;

    private DotEnv(String text, String source) {
        this.text = text;
        this.source = source;
    }

    /** The variables in the file's order. The last of a name wins, as in a shell. */
    static Map<String, String> parse(byte[] content, String source) {
        String text = TextFiles.decode(content, source).replace("\r\n", "\n").replace('\r', '\n');
        // DOS tools end a file with Ctrl-Z.
        return new DotEnv(text.replaceFirst("\\x1a\\n*\\z", "") + "\n", Text.line(source)).variables();
    }

    private Map<String, String> variables() {
        var variables = new LinkedHashMap<String, String>();
        Matcher assignment = NAME.matcher(text);
        for (; position < text.length(); position = text.indexOf('\n', position) + 1) {
            entryStart = position;
            if (onlyCommentRemains()) {
                continue;
            }
            if (!assignment.region(position, text.length()).lookingAt() || !EnvName.isValid(assignment.group(1))) {
                throw syntaxError(
                        "this is not NAME=VALUE, with a name of letters, digits and '_'. Correct the line, make it"
                                + " a # comment, or put quotes around a value that has several lines.");
            }
            position = assignment.end();
            String value = value();
            checkFitsASandbox(assignment.group(1), value);
            try {
                variables.put(assignment.group(1), new EnvName(assignment.group(1)).checkValue(value));
            } catch (MikanException e) {
                throw new MikanException(e.kind(), location() + e.getMessage() + " Nothing was imported.");
            }
        }
        return variables;
    }

    /** A file from the user's own machine can hold lines that are right there, and would break every command here. */
    private void checkFitsASandbox(String name, String value) {
        boolean breaks = switch (name) {
            case "HOME" -> true;
            case "PATH" -> value.contains("$") || !Pattern.matches("(.*:)?(/usr)?/bin/?(:.*)?", value);
            case "TMPDIR" -> !value.matches("(/var)?/tmp/?");
            default -> false;
        };
        if (breaks) {
            throw syntaxError("the sandbox has its own " + name
                    + ", and commands would fail with this one, in which nothing is expanded. Remove the line.");
        }
        if (name.endsWith("PATH") && (value.contains("$" + name) || value.contains("${" + name + "}"))) {
            throw syntaxError("nothing is expanded, so " + name + " cannot build on itself. Write its whole value.");
        }
    }

    private String value() {
        int start = position;
        skipSpace();
        char first = text.charAt(position);
        if (first == '"' || first == '\'') {
            String value = quoted();
            if (endedAtAnotherLinesQuote(first)) {
                throw syntaxError("the quote is not closed on this line. Close it.");
            }
            if (!onlyCommentRemains()) {
                throw syntaxError("there is text after the closing quote. Remove it, or put the other kind of quotes"
                        + " around the whole value.");
            }
            return value;
        }
        if (first == '\u201c' || first == '\u2018') {
            throw syntaxError("the value is in curly quotes. Use straight ones.");
        }
        // A # starts a comment only after a space, so that p#ss stays whole.
        while (text.charAt(position) != '\n'
                && !(text.charAt(position) == '#' && TextFiles.isSpace(text.charAt(position - 1)))) {
            position++;
        }
        String value = TextFiles.trim(text.substring(start, position));
        if (value.startsWith("-----BEGIN ") && !value.contains("-----END ")) {
            throw syntaxError("a key of several lines needs quotes around it. Add them.");
        }
        return value;
    }

    /** Whether the closing quote stands in a later {@code NAME=} line, and has a partner there. */
    private boolean endedAtAnotherLinesQuote(char quote) {
        int lineStart = text.lastIndexOf('\n', position - 1) + 1;
        return lineStart > entryStart
                && NAME.matcher(text).region(lineStart, position).lookingAt()
                && text.substring(position, text.indexOf('\n', position)).indexOf(quote) >= 0;
    }

    private String quoted() {
        char quote = text.charAt(position++);
        var value = new StringBuilder();
        while (position < text.length()) {
            char c = text.charAt(position++);
            if (c == '\'' && quote == c && text.startsWith("\\''", position)) {
                // How a shell writes a single quote inside single quotes.
                value.append(c);
                position += 3;
            } else if (c == quote) {
                return value.toString();
            } else if (c == '\\' && quote == '"' && "nrt\"\\$`".indexOf(text.charAt(position)) >= 0) {
                value.append(unescape(text.charAt(position++)));
            } else {
                value.append(c);
            }
        }
        throw syntaxError("the quote is never closed. Close it.");
    }

    private static char unescape(char c) {
        return switch (c) {
            case 'n' -> '\n';
            case 'r' -> '\r';
            case 't' -> '\t';
            default -> c;
        };
    }

    private boolean onlyCommentRemains() {
        skipSpace();
        return text.charAt(position) == '\n' || text.charAt(position) == '#';
    }

    private void skipSpace() {
        while (text.charAt(position) != '\n' && TextFiles.isSpace(text.charAt(position))) {
            position++;
        }
    }

    private String location() {
        return source + ", line "
                + (1 + text.chars().limit(entryStart).filter(c -> c == '\n').count()) + ": ";
    }

    private MikanException syntaxError(String causeAndFix) {
        return new MikanException(Kind.INVALID, location() + causeAndFix + " Nothing was imported.");
    }
}
