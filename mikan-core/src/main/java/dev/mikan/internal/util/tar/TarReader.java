package dev.mikan.internal.util.tar;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.zip.ZipEncodingHelper;
import org.apache.commons.io.input.ProxyInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Commons Compress's tar reader, made safe for archives from a guest. Unlike the library's own, it:
 *
 * <ul>
 *   <li>limits the headers of one entry to 64 KiB in all, because long names and PAX headers are read into memory;
 *   <li>refuses sparse files, whose maps are read into memory too, and ignores global PAX headers, which accumulate;
 *   <li>fails on a wrong checksum, and on an archive that has no end marker;
 *   <li>keeps a name's leading slash, and decodes bytes that are not UTF-8 as U+FFFD, so that callers can refuse both.
 * </ul>
 *
 * <p>It never reads ahead: after {@link #next()}, the underlying stream is at the entry's content.
 */
public final class TarReader extends TarArchiveInputStream {
    private static final int BLOCK_BYTES = TarConstants.DEFAULT_RCDSIZE;
    private static final int MAX_HEADER_BYTES = 64 << 10;
    private static final String EXTENSION_TYPES = "LKxXg";

    /** The header block that was read last. Its names are in Latin-1, which keeps every byte. */
    private @Nullable TarArchiveEntry header;

    private long headerBytesLeft;

    public TarReader(InputStream archive) {
        super(failingAtEnd(archive), BLOCK_BYTES, UTF_8.name());
    }

    /** Reads the header of an archive's first entry. */
    public static TarArchiveEntry first(InputStream archive) throws IOException {
        TarArchiveEntry entry = new TarReader(archive).next();
        if (entry == null) {
            throw new EOFException("the archive is empty");
        }
        return entry;
    }

    /** The number of bytes that content of this size takes up in an archive. */
    public static long paddedSize(long size) {
        return size + (-size & (BLOCK_BYTES - 1));
    }

    /** Moves to the next entry, or returns null at the end marker. Call this, and not {@link #getNextEntry()}. */
    public @Nullable TarArchiveEntry next() throws IOException {
        headerBytesLeft = MAX_HEADER_BYTES;
        TarArchiveEntry entry = getNextEntry();
        if (entry != null && (entry.isSparse() || (entry.getName() + entry.getLinkName()).contains("\0"))) {
            throw new IOException("it holds a sparse file or a malformed name");
        }
        return entry;
    }

    /** The library calls this again for the header that follows a long name or a PAX header, and then amends it. */
    @Override
    public @Nullable TarArchiveEntry getNextEntry() throws IOException {
        TarArchiveEntry entry = super.getNextEntry();
        if (entry != null && !(entry instanceof Entry)) {
            entry = new Entry(requireNonNull(header));
            setCurrentEntry(entry);
        }
        return entry;
    }

    @Override
    protected byte[] getLongNameData() throws IOException {
        byte[] name = super.getLongNameData();
        if (name == null) {
            throw new IOException("a long name has no entry");
        }
        return new String(name, UTF_8).getBytes(UTF_8);
    }

    /** Checks each header block before the library acts on it. */
    @Override
    protected byte @Nullable [] readRecord() throws IOException {
        // One block of zeros is enough of an end marker.
        byte[] block = isAtEOF() ? null : super.readRecord();
        if (isEOFRecord(block)) {
            return block;
        }
        header = new TarArchiveEntry(block, ZipEncodingHelper.getZipEncoding(ISO_8859_1));
        if (!header.isCheckSumOK() || header.isSparse()) {
            throw new IOException(header.isSparse() ? "it holds a sparse file" : "a header's checksum is wrong");
        }
        if (EXTENSION_TYPES.indexOf(header.getLinkFlag()) >= 0) {
            if (header.getSize() > headerBytesLeft) {
                throw new IOException("a name or header is over the limit of 64 KiB");
            }
            headerBytesLeft -= BLOCK_BYTES + header.getSize();
        }
        if (header.isGlobalPaxHeader()) {
            in.readNBytes((int) paddedSize(header.getSize()));
            return readRecord();
        }
        return block;
    }

    /** A whole archive stops at its end marker, so to reach the end of the stream is always an error. */
    private static InputStream failingAtEnd(InputStream archive) {
        return new ProxyInputStream(archive) {
            @Override
            protected void afterRead(int count) throws IOException {
                if (count < 0) {
                    throw new EOFException("the archive ends too early");
                }
            }
        };
    }

    private static final class Entry extends TarArchiveEntry {
        Entry(TarArchiveEntry header) {
            super(utf8(header.getName()), header.getLinkFlag() == LF_OLDNORM ? LF_NORMAL : header.getLinkFlag(), true);
            setLinkName(utf8(header.getLinkName()));
            setMode(header.getMode());
            setSize(header.getSize());
            setLastModifiedTime(header.getLastModifiedTime());
        }

        private static String utf8(String latin1) {
            return new String(latin1.getBytes(ISO_8859_1), UTF_8);
        }

        /** Keeps the library from reading a sparse map of any size. {@link #isSparse()} stays true. */
        @Override
        public boolean isPaxGNU1XSparse() {
            return false;
        }
    }
}
