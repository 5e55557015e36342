package dev.mikan.spi;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads mode strings. */
final class ModeSyntax {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,199}");
    private static final Pattern IMAGE =
            Pattern.compile("(?!.*(?:\\.\\.|//))[A-Za-z0-9\\[][A-Za-z0-9_.:/@\\[\\]-]{0,511}");
    private static final Pattern FIRECRACKER =
            Pattern.compile("(?:\\[([0-9A-Fa-f.]*:[0-9A-Fa-f:.]*(?:%[\\w.-]+)?)]|(\\w[\\w.-]*))"
                    + ":([^:\\p{Cntrl}]+)(?::(\\w[\\w.@-]*)(?::(\\d{1,5}))?)?");

    private ModeSyntax() {}

    static Mode parse(String text) {
        String[] parts = text.split(":", 2);
        String rest = parts.length == 2 ? parts[1] : "";
        return switch (parts.length == 2 ? parts[0] + ":" : text) {
            case "host" -> new Mode.Host();
            case "local" -> new Mode.Local();
            case "container:", "container" ->
                new Mode.Container(matching(NAME, text, rest, "container:NAME", "container:tools"));
            case "image:", "image" -> new Mode.Image(matching(IMAGE, text, rest, "image:IMAGE", "image:alpine:3"));
            case "kubernetes:", "kubernetes" ->
                new Mode.Kubernetes(matching(IMAGE, text, rest, "kubernetes:IMAGE", "kubernetes:alpine:3"));
            case "cloudflare:", "cloudflare" ->
                new Mode.Cloudflare(matching(NAME, text, rest, "cloudflare:ID", "cloudflare:bot"));
            case "firecracker:", "firecracker" -> firecracker(text, rest);
            case "docker:", "docker" ->
                throw refused(
                        text, "Use container:NAME for an existing container, or image:IMAGE for one per conversation.");
            default ->
                throw refused(
                        text,
                        "Use host, local, container:NAME, image:IMAGE, firecracker:VM:HOSTPATH, cloudflare:ID"
                                + " or kubernetes:IMAGE.");
        };
    }

    private static String matching(Pattern syntax, String text, String rest, String form, String example) {
        if (!syntax.matcher(rest).matches()) {
            throw refused(text, "Write it as " + form + ", such as " + example + ".");
        }
        return rest;
    }

    private static Mode firecracker(String text, String rest) {
        Matcher parts = FIRECRACKER.matcher(rest);
        if (!parts.matches()) {
            throw refused(
                    text,
                    "Write it as firecracker:VM:HOSTPATH[:USER[:PORT]], such as firecracker:172.16.0.2:/srv/workspace,"
                            + " with an IPv6 address in brackets.");
        }
        OptionalInt port =
                parts.group(5) == null ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(parts.group(5)));
        if (port.isPresent() && (port.getAsInt() < 1 || port.getAsInt() > 65535)) {
            throw refused(text, "Use a port from 1 to 65535.");
        }
        String vm = parts.group(1) != null ? parts.group(1) : parts.group(2);
        return new Mode.Firecracker(vm, parts.group(3), Optional.ofNullable(parts.group(4)), port);
    }

    private static MikanException refused(String text, String fix) {
        return new MikanException(Kind.INVALID, Text.quoted(text) + " is not a sandbox mode. " + fix);
    }
}
