package dev.mikan.app.cli;

import dev.mikan.internal.util.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import org.jline.utils.WCWidth;
import tools.jackson.databind.json.JsonMapper;

/** Prints what a command lists, for people or for programs. */
final class Listing {
    static final String JSON_HELP = "Print JSON.";

    private Listing() {}

    /** Rows in columns that line up. */
    static void table(List<List<String>> rows) {
        int[] widths = new int[rows.isEmpty() ? 0 : rows.getFirst().size()];
        for (List<String> row : rows) {
            Arrays.setAll(widths, column -> Math.max(widths[column], width(row.get(column))));
        }
        for (List<String> row : rows) {
            var line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                line.append(Text.wholeLine(row.get(column))).repeat(' ', widths[column] - width(row.get(column)) + 2);
            }
            System.out.println(line.toString().stripTrailing());
        }
    }

    static void json(Object value) {
        System.out.println(Text.escape(JsonMapper.shared().writeValueAsString(value)));
    }

    /** In this machine's time zone, to the second. */
    static String time(Instant time) {
        return DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss").format(time.atZone(ZoneId.systemDefault()));
    }

    /** How long ago it was, such as {@code 5 min}. */
    static String age(Instant time) {
        Duration age = Duration.between(time, Instant.now());
        if (age.toMinutes() < 1) {
            return Math.max(0, age.toSeconds()) + " s";
        }
        if (age.toHours() < 1) {
            return age.toMinutes() + " min";
        }
        return age.toDays() < 2 ? age.toHours() + " h" : age.toDays() + " days";
    }

    private static int width(String cell) {
        return Text.wholeLine(cell).codePoints().map(WCWidth::wcwidth).sum();
    }
}
