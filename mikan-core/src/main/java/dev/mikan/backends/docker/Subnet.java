package dev.mikan.backends.docker;

import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An IPv4 range. {@code first} is its lowest address, as a number. */
record Subnet(long first, int prefix) {
    private static final Pattern CIDR =
            Pattern.compile("(\\d{1,3})\\.(\\d{1,3})\\.(\\d{1,3})\\.(\\d{1,3})/(\\d|[12]\\d|3[0-2])");

    /** Each conversation's block has room for a gateway, a container and its replacement. */
    private static final int BLOCK_PREFIX = 29;

    private static final int BLOCK_SIZE = 8;

    Subnet {
        first &= -(1L << (32 - prefix));
    }

    /** Reads CIDR form. Gives nothing for anything else, IPv6 included. */
    static Optional<Subnet> parse(String text) {
        Matcher parts = CIDR.matcher(text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        long address = 0;
        for (int part = 1; part <= 4; part++) {
            address = address << 8 | (Integer.parseInt(parts.group(part)) & 0xff);
        }
        return Optional.of(new Subnet(address, Integer.parseInt(parts.group(5))));
    }

    boolean overlaps(Subnet other) {
        return first < other.end() && other.first < end();
    }

    private long end() {
        return first + (1L << (32 - prefix));
    }

    /** How many conversation networks fit. */
    int blocks() {
        return (int) ((end() - first) / BLOCK_SIZE);
    }

    int freeBlocks(List<Subnet> used) {
        return blocks() - taken(used).cardinality();
    }

    /** The first block that overlaps nothing in use. The search starts at the index {@code from}, and wraps round. */
    Optional<Subnet> freeBlock(List<Subnet> used, int from) {
        BitSet taken = taken(used);
        int index = taken.nextClearBit(from);
        if (index >= blocks()) {
            index = taken.nextClearBit(0);
        }
        return index < blocks()
                ? Optional.of(new Subnet(first + (long) index * BLOCK_SIZE, BLOCK_PREFIX))
                : Optional.empty();
    }

    private BitSet taken(List<Subnet> used) {
        var taken = new BitSet();
        for (Subnet other : used) {
            if (overlaps(other)) {
                long low = Math.max(first, other.first) - first;
                long high = Math.min(end(), other.end()) - first;
                taken.set((int) (low / BLOCK_SIZE), (int) Math.min(blocks(), Math.ceilDiv(high, BLOCK_SIZE)));
            }
        }
        return taken;
    }

    @Override
    public String toString() {
        return (first >> 24) + "." + (first >> 16 & 0xff) + "." + (first >> 8 & 0xff) + "." + (first & 0xff) + "/"
                + prefix;
    }
}
