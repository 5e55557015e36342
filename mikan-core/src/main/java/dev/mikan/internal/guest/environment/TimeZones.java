package dev.mikan.internal.guest.environment;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.mikan.Command;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Optional;

/**
 * Gives a guest the time zone of mikan's process. A name such as {@code Asia/Tokyo} means UTC to a guest that has no
 * zone files, as small images do not. Such a guest gets the zone's present rule instead, such as {@code JST-9}.
 */
final class TimeZones {
    private static final String ZONE_FILES = "/usr/share/zoneinfo/";
    private static final int MAX_FILE_BYTES = 1 << 20;

    private TimeZones() {}

    /** A script that sets {@code TZ} unless it is set. {@code tz} is mikan's own value, or empty. */
    static String setDefault(String tz) {
        String zone = tz.isEmpty() ? "/etc/localtime" : tz.substring(tz.startsWith(":") ? 1 : 0);
        Path file = Path.of(ZONE_FILES).resolve(zone);
        String name = zone.startsWith("/") ? nameOf(file) : zone;
        String rule = ruleIn(file).orElseGet(() -> withoutFile(zone));
        if (rule.equals("UTC0") || name.isEmpty() || name.equals(rule)) {
            return ": ${TZ=" + Command.quote(rule.equals("UTC0") ? "UTC" : rule) + "}";
        }
        return "if [ -f " + Command.quote(ZONE_FILES + name) + " ]; then : ${TZ=" + Command.quote(name)
                + "}; else : ${TZ=" + Command.quote(rule) + "}; fi";
    }

    private static String nameOf(Path file) {
        try {
            String target = Files.readSymbolicLink(file).toString();
            return target.contains("zoneinfo/") ? target.substring(target.lastIndexOf("zoneinfo/") + 9) : "";
        } catch (IOException notALink) {
            return "";
        }
    }

    /** A zone file ends with a line that holds the rule (RFC 8536, section 3.3). */
    private static Optional<String> ruleIn(Path file) {
        try (var in = Files.newInputStream(file)) {
            String content = new String(in.readNBytes(MAX_FILE_BYTES), ISO_8859_1);
            return Optional.of(content.substring(content.lastIndexOf('\n', content.length() - 2) + 1)
                            .strip())
                    .filter(rule -> content.startsWith("TZif") && rule.matches("[\\w<>+,./:-]+"));
        } catch (IOException noSuchFile) {
            return Optional.empty();
        }
    }

    /** For a host with no zone files: the zone is a rule already, or Java knows its present offset. */
    static String withoutFile(String zone) {
        if (zone.startsWith("/")) {
            return "UTC0";
        }
        if (!ZoneId.getAvailableZoneIds().contains(zone)) {
            return zone;
        }
        ZoneOffset offset = ZoneId.of(zone).getRules().getOffset(Instant.now());
        // A rule counts hours west of Greenwich, so its sign is the reverse of the name's.
        return offset.equals(ZoneOffset.UTC)
                ? "UTC0"
                : "<" + offset.getId().replace(":", "") + ">" + ZoneOffset.ofTotalSeconds(-offset.getTotalSeconds());
    }
}
