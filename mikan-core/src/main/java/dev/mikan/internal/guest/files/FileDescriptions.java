package dev.mikan.internal.guest.files;

import dev.mikan.FileInfo;
import dev.mikan.MikanException;
import dev.mikan.SandboxFiles;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads what describe.sh prints. */
final class FileDescriptions {
    /** Each is an object on the heap, many times the size of its line. */
    private static final int MAX_FILES = 50_000;

    /** The directory's path is sent once, and repeated in each of them. */
    private static final int MAX_PREFIX_CHARS = 16 << 20;

    private static final Pattern FIELDS = Pattern.compile(
            "(?<mode>[0-9a-fA-F]{1,6})/(?<size>\\d{1,18})/(?<seconds>-?\\d{1,15})/"
                    + "[^/.]*+(?:\\.(?<fraction>\\d{9}))?[^/]*+/(?<uid>\\d++)/(?<owner>[^/]*+)/(?<gid>\\d++)/(?<group>[^/]*+)/(?<name>\\./.+)",
            Pattern.DOTALL);

    private FileDescriptions() {}

    static List<FileInfo> parse(String answer) {
        String[] parts = answer.split("\0", 2 * MAX_FILES + 3);
        if (parts.length < 3) {
            throw unreadable();
        }
        String[] lines = parts[1].split("//\n", MAX_FILES + 2);
        if (lines.length > MAX_FILES + 1 || (long) lines.length * parts[0].length() > MAX_PREFIX_CHARS) {
            throw new MikanException(
                    MikanException.Kind.TOO_LARGE,
                    "The listing is over the limit of 50,000 entries or 16 MiB. Give a lower depth, or use a command such as find.");
        }
        var targets = new HashMap<String, String>();
        for (int at = 2; at + 1 < parts.length; at += 2) {
            targets.put(parts[at], parts[at + 1].replaceFirst("\n\\z", ""));
        }
        return Arrays.stream(lines, 0, lines.length - 1)
                .map(line -> describe(line, parts[0], targets))
                .sorted(Comparator.comparing(FileInfo::path))
                .toList();
    }

    static SandboxFiles.Type type(int mode) {
        return switch (mode >> 12) {
            case 0x8 -> SandboxFiles.Type.FILE;
            case 0x4 -> SandboxFiles.Type.DIRECTORY;
            case 0xA -> SandboxFiles.Type.SYMLINK;
            default -> SandboxFiles.Type.OTHER;
        };
    }

    private static FileInfo describe(String line, String top, Map<String, String> targets) {
        Matcher fields = FIELDS.matcher(line);
        if (!fields.matches()) {
            throw unreadable();
        }
        int mode = Integer.parseInt(fields.group("mode"), 16);
        SandboxFiles.Type type = type(mode);
        String fraction = fields.group("fraction");
        return new FileInfo(
                tidy(top + "/" + fields.group("name")),
                type,
                type == SandboxFiles.Type.FILE ? Long.parseLong(fields.group("size")) : 0,
                mode & 07777,
                nameOrNumber(fields, "owner", "uid"),
                nameOrNumber(fields, "group", "gid"),
                Instant.ofEpochSecond(
                        Long.parseLong(fields.group("seconds")), fraction == null ? 0 : Long.parseLong(fraction)),
                Optional.ofNullable(targets.get(fields.group("name"))));
    }

    private static String nameOrNumber(MatchResult fields, String name, String number) {
        return fields.group(fields.group(name).equals("UNKNOWN") ? number : name);
    }

    /** A ".." stays, since what comes before it may be a link. */
    private static String tidy(String path) {
        return Arrays.stream(path.split("/", -1))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .collect(Collectors.joining("/", "/", ""));
    }

    static MikanException unreadable() {
        return new MikanException(
                MikanException.Kind.UNAVAILABLE,
                "The sandbox's stat gave an answer that mikan cannot read. Check its tools.");
    }
}
