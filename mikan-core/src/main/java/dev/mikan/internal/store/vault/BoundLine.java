package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.internal.egress.BoundSecret;
import dev.mikan.internal.egress.HostRule;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.CRC32;

/**
 * The line of an {@code env} file that holds a bound secret: {@code #mikan-bound NAME HOST,HOST PLACEHOLDER VALUE CRC}.
 *
 * <p>It is a comment, so a version of mikan that knows no bindings skips it. It has no {@code =}, since the value is in
 * unpadded base64url, so no piece of it is an assignment either if an editor wraps it or drops the {@code #}. The CRC-32
 * of all before it shows a line that was cut or changed.
 *
 * @param name empty if the line is so damaged that it names no variable
 * @param secret empty if the line is damaged
 */
record BoundLine(String name, Optional<BoundSecret> secret) {
    private static final String MARK = "#mikan-bound";
    private static final int FIELDS = 6;
    private static final Pattern INSIDE_TEXT = Pattern.compile(MARK + " \\w+ [^ ]+ mikan_\\w+ [\\w-]");

    static String format(BoundSecret secret) {
        String text = String.join(
                " ",
                MARK,
                secret.name(),
                secret.hosts().stream().map(HostRule::toString).collect(Collectors.joining(",")),
                secret.placeholder(),
                Base64.getUrlEncoder()
                        .withoutPadding()
                        .encodeToString(secret.value().getBytes(UTF_8)));
        var crc = new CRC32();
        crc.update(text.getBytes(UTF_8));
        return text + " " + HexFormat.of().toHexDigits((int) crc.getValue());
    }

    /** Empty for a line of any other kind. */
    static Optional<BoundLine> parse(String trimmedLine) {
        if (!trimmedLine.startsWith(MARK)) {
            return Optional.empty();
        }
        String[] fields = trimmedLine.split("\\s+", -1);
        String name = fields.length > 1 && EnvName.isValid(fields[1]) ? fields[1] : "";
        return Optional.of(new BoundLine(
                name, read(fields).filter(secret -> format(secret).equals(String.join(" ", fields)))));
    }

    /** Whether the text holds such a line up to its value, as a variable does once an editor has joined the two lines. */
    static boolean isInside(String text) {
        return text.contains(MARK) && INSIDE_TEXT.matcher(text).find();
    }

    private static Optional<BoundSecret> read(String[] fields) {
        if (fields.length != FIELDS || !Bindings.isPlaceholder(fields[3])) {
            return Optional.empty();
        }
        try {
            String name = fields[1];
            String value = new String(Base64.getUrlDecoder().decode(fields[4]), UTF_8);
            return Optional.of(new BoundSecret(
                    name,
                    Bindings.checkValue(name, value),
                    fields[3],
                    Bindings.parseHosts(List.of(fields[2].split(",", -1)))));
        } catch (IllegalArgumentException | MikanException damaged) {
            return Optional.empty();
        }
    }

    /** The hosts as they are listed. A damaged line has none. */
    List<String> hosts() {
        return secret.stream()
                .flatMap(bound -> bound.hosts().stream())
                .map(HostRule::toString)
                .toList();
    }
}
