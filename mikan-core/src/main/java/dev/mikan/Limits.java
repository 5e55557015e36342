package dev.mikan;

import dev.mikan.MikanException.Kind;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** CPU and memory limits. An empty part is unlimited. */
public record Limits(OptionalDouble cpus, OptionalLong memoryBytes) {
    /** No limit on either. */
    public static final Limits NONE = new Limits(OptionalDouble.empty(), OptionalLong.empty());

    /** The smallest CPU limit that engines take. */
    public static final double MIN_CPUS = 0.01;

    /** The smallest memory limit in which a shell and a command fit. */
    public static final long MIN_MEMORY_BYTES = 16 << 20;

    private static final double MAX_CPUS = 100_000;
    private static final long MAX_MEMORY_BYTES = 1L << 60;
    private static final String UNITS = "kmgt";
    private static final String NUMBER = "(\\d{1,19}(?:\\.\\d{1,19})?|\\.\\d{1,19})";
    private static final Pattern CPUS = Pattern.compile(NUMBER);
    private static final Pattern MEMORY = Pattern.compile(NUMBER + " *(?:([kmgt])i?)?b?", Pattern.CASE_INSENSITIVE);

    public Limits {
        // Engines count in thousandths of a CPU and in whole pages, so equal requests must compare equal afterwards.
        if (cpus.isPresent()) {
            cpus = OptionalDouble.of(Math.round(checkCpus(cpus.getAsDouble()) * 1000) / 1000.0);
        }
        if (memoryBytes.isPresent()) {
            memoryBytes = OptionalLong.of(checkMemory(memoryBytes.getAsLong()) & -4096L);
        }
    }

    public Limits withCpus(double count) {
        return new Limits(OptionalDouble.of(count), memoryBytes);
    }

    public Limits withMemoryBytes(long bytes) {
        return new Limits(cpus, OptionalLong.of(bytes));
    }

    /** These limits, with each empty part taken from {@code other}. */
    public Limits or(Limits other) {
        return new Limits(
                cpus.isPresent() ? cpus : other.cpus, memoryBytes.isPresent() ? memoryBytes : other.memoryBytes);
    }

    /** Reads a CPU count such as {@code 0.5}. */
    public static double parseCpus(String text) {
        return checkCpus(CPUS.matcher(text.strip()).matches() ? Double.parseDouble(text.strip()) : Double.NaN);
    }

    /** Reads a size such as {@code 512m}, {@code 2GB} or {@code 512Mi}. Every unit is a power of 1024. */
    public static long parseMemory(String text) {
        Matcher size = MEMORY.matcher(text.strip());
        if (!size.matches()) {
            return checkMemory(0);
        }
        String unit = size.group(2);
        int power = unit == null ? 0 : UNITS.indexOf(unit.toLowerCase(Locale.ROOT)) + 1;
        BigDecimal bytes = new BigDecimal(size.group(1)).multiply(BigDecimal.valueOf(1L << (10 * power)));
        return checkMemory(bytes.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue());
    }

    /** Writes a CPU count with no needless digits. */
    public static String formatCpus(double count) {
        return BigDecimal.valueOf(count).stripTrailingZeros().toPlainString();
    }

    /** Writes a size for people, such as {@code 512m} or {@code 1.5g}, rounded down to two decimals. */
    public static String formatMemory(long bytes) {
        int power = Math.min(UNITS.length(), (63 - Long.numberOfLeadingZeros(Math.max(bytes, 1))) / 10);
        return BigDecimal.valueOf(bytes)
                        .divide(BigDecimal.valueOf(1L << (10 * power)), 2, RoundingMode.DOWN)
                        .stripTrailingZeros()
                        .toPlainString()
                + (power == 0 ? "b" : UNITS.substring(power - 1, power));
    }

    private static double checkCpus(double count) {
        if (count >= MIN_CPUS && count <= MAX_CPUS) {
            return count;
        }
        throw new MikanException(Kind.INVALID, "A CPU limit must be a number from 0.01 up, such as 0.5 or 2.");
    }

    private static long checkMemory(long bytes) {
        if (bytes >= MIN_MEMORY_BYTES && bytes <= MAX_MEMORY_BYTES) {
            return bytes;
        }
        throw new MikanException(Kind.INVALID, "A memory limit must be a size from 16m up, such as 512m or 2g.");
    }

    /** For people, such as {@code 0.5 CPU, 512m memory}. */
    @Override
    public String toString() {
        return (cpus.isPresent() ? formatCpus(cpus.getAsDouble()) : "unlimited") + " CPU, "
                + (memoryBytes.isPresent() ? formatMemory(memoryBytes.getAsLong()) : "unlimited") + " memory";
    }
}
