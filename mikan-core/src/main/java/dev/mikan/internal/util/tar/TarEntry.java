package dev.mikan.internal.util.tar;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A header of a tar archive.
 *
 * @param type tar's type flag
 * @param link a link's target
 * @param modified in seconds since 1970
 */
public record TarEntry(String name, char type, int mode, long size, long modified, String link) {
    public static final int BLOCK = 512;

    public static final char FILE = '0';
    public static final char HARD_LINK = '1';
    public static final char SYMLINK = '2';
    public static final char DIRECTORY = '5';
    public static final char LONG_NAME = 'L';
    static final char LONG_LINK = 'K';

    private static final int NAME_BYTES = 100;
    private static final int CHECKSUM = 148;

    /** How many zeros fill up the last block of so much content. */
    public static int padding(long size) {
        return (int) (-size & (BLOCK - 1));
    }

    /** In GNU's format, which BusyBox and bsdtar read too. */
    public byte[] encode() {
        var blocks = new ByteArrayOutputStream();
        encodeLong(LONG_LINK, link, blocks);
        encodeLong(LONG_NAME, name, blocks);
        byte[] block = new byte[BLOCK];
        putText(block, 0, name);
        putNumber(block, 100, 8, mode);
        putNumber(block, 108, 8, 0);
        putNumber(block, 116, 8, 0);
        putNumber(block, 124, 12, size);
        putNumber(block, 136, 12, Math.max(0, modified));
        block[156] = (byte) type;
        putText(block, 157, link);
        putText(block, 257, "ustar  ");
        putNumber(block, CHECKSUM, 8, checksum(block));
        blocks.writeBytes(block);
        return blocks.toByteArray();
    }

    private static void encodeLong(char type, String text, ByteArrayOutputStream blocks) {
        byte[] bytes = (text + "\0").getBytes(UTF_8);
        if (bytes.length > NAME_BYTES) {
            blocks.writeBytes(new TarEntry("././@LongLink", type, 0, bytes.length, 0, "").encode());
            blocks.writeBytes(bytes);
            blocks.writeBytes(new byte[padding(bytes.length)]);
        }
    }

    /** Reads one block. Bytes that are not UTF-8 come out as U+FFFD. */
    public static TarEntry decode(byte[] block) throws IOException {
        if (number(block, CHECKSUM, 8) != checksum(block)) {
            throw new IOException("a header's checksum is wrong");
        }
        String prefix = text(block, 257, 6).equals("ustar") ? text(block, 345, 155) : "";
        long size = number(block, 124, 12);
        if (size < 0) {
            throw new IOException("a size is out of range");
        }
        return new TarEntry(
                (prefix.isEmpty() ? "" : prefix + "/") + text(block, 0, NAME_BYTES),
                block[156] == 0 ? FILE : (char) block[156],
                (int) number(block, 100, 8),
                size,
                number(block, 136, 12),
                text(block, 157, NAME_BYTES));
    }

    static String text(byte[] bytes, int offset, int width) {
        int length = 0;
        while (length < width && bytes[offset + length] != 0) {
            length++;
        }
        return new String(bytes, offset, length, UTF_8);
    }

    private static long number(byte[] block, int offset, int width) throws IOException {
        if (block[offset] < 0) {
            // GNU's binary form, for what octal digits cannot hold.
            return ByteBuffer.wrap(block).getLong(offset + width - Long.BYTES);
        }
        String digits = text(block, offset, width).strip();
        if (!digits.chars().allMatch(digit -> digit >= '0' && digit <= '7')) {
            throw new IOException("a header is malformed");
        }
        return digits.isEmpty() ? 0 : Long.parseLong(digits, 8);
    }

    private static void putNumber(byte[] block, int offset, int width, long value) {
        String digits = Long.toOctalString(value);
        if (digits.length() < width) {
            putText(block, offset, "0".repeat(width - 1 - digits.length()) + digits);
        } else {
            block[offset] = (byte) 0x80;
            ByteBuffer.wrap(block).putLong(offset + width - Long.BYTES, value);
        }
    }

    private static void putText(byte[] block, int offset, String text) {
        byte[] bytes = text.getBytes(UTF_8);
        System.arraycopy(bytes, 0, block, offset, Math.min(bytes.length, NAME_BYTES));
    }

    private static long checksum(byte[] block) {
        long sum = 0;
        for (int i = 0; i < BLOCK; i++) {
            sum += i >= CHECKSUM && i < CHECKSUM + 8 ? ' ' : Byte.toUnsignedInt(block[i]);
        }
        return sum;
    }
}
