package dev.mikan.backends.ssh;

import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The argument {@code VM:HOSTPATH[:USER[:PORT]]}. An IPv6 {@code vm} has no brackets here. */
record VmAddress(String vm, String hostPath, Optional<String> user, OptionalInt port) {
    private static final Pattern SYNTAX =
            Pattern.compile("(?:\\[([0-9A-Fa-f.]*:[0-9A-Fa-f:.]*(?:%[\\w.-]+)?)]|(\\w[\\w.-]*))"
                    + ":([^:\\p{Cntrl}]+)(?::(\\w[\\w.@-]*)(?::(\\d{1,5}))?)?");

    static VmAddress parse(String argument) {
        Matcher parts = SYNTAX.matcher(argument);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "Write it as firecracker:VM:HOSTPATH[:USER[:PORT]], such as firecracker:172.16.0.2:/srv/workspace,"
                            + " with an IPv6 address in brackets.");
        }
        OptionalInt port =
                parts.group(5) == null ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(parts.group(5)));
        if (port.isPresent() && (port.getAsInt() < 1 || port.getAsInt() > 65535)) {
            throw new IllegalArgumentException("Use a port from 1 to 65535.");
        }
        String vm = parts.group(1) != null ? parts.group(1) : parts.group(2);
        return new VmAddress(vm, parts.group(3), Optional.ofNullable(parts.group(4)), port);
    }
}
