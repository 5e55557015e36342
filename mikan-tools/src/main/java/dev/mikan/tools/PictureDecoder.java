package dev.mikan.tools;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Pattern;
import javax.imageio.ImageIO;
import javax.imageio.ImageReadParam;
import javax.imageio.ImageReader;
import javax.imageio.event.IIOReadProgressListener;
import javax.imageio.stream.MemoryCacheImageInputStream;

/**
 * Decodes an untrusted picture in bounded memory and time. A small file can claim billions of pixels, so the header is checked
 * first, and of a large picture only every n-th pixel is kept.
 */
final class PictureDecoder implements IIOReadProgressListener {
    /** A progressive JPEG takes 6 bytes for each pixel outside the heap, however few are kept. */
    private static final long MAX_PIXELS = 40_000_000;

    private static final int MAX_SIDE = 65_535;

    /** A pixel takes up to 8 bytes, and its scaled copy as much again. */
    private static final long MAX_KEPT_PIXELS =
            Math.min(16_000_000, Runtime.getRuntime().maxMemory() / 128);

    private static final Duration MAX_TIME = Duration.ofSeconds(15);

    /** The JPEG decoder only warns of these, and fills in grey. */
    private static final Pattern DATA_MISSING = Pattern.compile("(?i)truncated|premature|bad huffman");

    /** The width and height are the file's. The image may be smaller. */
    record Decoded(BufferedImage image, int width, int height, boolean animated) {}

    private final long start = System.nanoTime();
    private boolean aborted;
    private boolean dataMissing;

    private PictureDecoder() {}

    /** The first frame; empty if the file is damaged. {@code name} is for messages. */
    static Optional<Decoded> decode(String name, String mimeType, byte[] bytes) {
        ImageReader reader = ImageIO.getImageReadersByMIMEType(mimeType).next();
        try (var input = new MemoryCacheImageInputStream(new ByteArrayInputStream(bytes))) {
            // Metadata is skipped, since that of a PNG can inflate without bound.
            reader.setInput(input, false, true);
            return new PictureDecoder().read(name, reader, mimeType.equals("image/gif"));
        } catch (MikanException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            // The decoders meet bad input with all kinds of unchecked exceptions.
            return Optional.empty();
        } finally {
            reader.dispose();
        }
    }

    private Optional<Decoded> read(String name, ImageReader reader, boolean mayMove) throws IOException {
        reader.addIIOReadProgressListener(this);
        reader.addIIOReadWarningListener((source, warning) ->
                dataMissing |= DATA_MISSING.matcher(warning).find());
        int width = reader.getWidth(0);
        int height = reader.getHeight(0);
        if ((long) width * height > MAX_PIXELS || Math.max(width, height) > MAX_SIDE) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    name + " is a picture of " + width + " by " + height
                            + " pixels, over the limit of 40 million, or 65,535 a"
                            + " side. Scale it down or crop it with bash first.");
        }
        int step = Math.max(1, (int) Math.ceil(Math.sqrt((double) width * height / MAX_KEPT_PIXELS)));
        ImageReadParam subsampling = reader.getDefaultReadParam();
        subsampling.setSourceSubsampling(step, step, 0, 0);
        BufferedImage image = reader.read(0, subsampling);
        if (aborted) {
            throw new MikanException(
                    Kind.TOO_LARGE,
                    name + " is a picture that takes too long to decode. Scale it down with bash first.");
        }
        return dataMissing
                ? Optional.empty()
                : Optional.of(new Decoded(image, width, height, mayMove && reader.getNumImages(true) > 1));
    }

    @Override
    public void imageProgress(ImageReader reader, float percent) {
        if (System.nanoTime() - start > MAX_TIME.toNanos()
                || Thread.currentThread().isInterrupted()) {
            aborted = true;
            reader.abort();
        }
    }

    @Override
    public void sequenceStarted(ImageReader reader, int minIndex) {}

    @Override
    public void sequenceComplete(ImageReader reader) {}

    @Override
    public void imageStarted(ImageReader reader, int imageIndex) {}

    @Override
    public void imageComplete(ImageReader reader) {}

    @Override
    public void thumbnailStarted(ImageReader reader, int imageIndex, int thumbnailIndex) {}

    @Override
    public void thumbnailProgress(ImageReader reader, float percent) {}

    @Override
    public void thumbnailComplete(ImageReader reader) {}

    @Override
    public void readAborted(ImageReader reader) {}
}
