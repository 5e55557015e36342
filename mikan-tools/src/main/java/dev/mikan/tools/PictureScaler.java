package dev.mikan.tools;

import java.awt.image.BufferedImage;
import java.awt.image.IndexColorModel;
import java.awt.image.Raster;
import java.awt.image.WritableRaster;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;
import javax.imageio.ImageIO;
import javax.imageio.stream.MemoryCacheImageOutputStream;

/**
 * Scales a picture down by averaging, which keeps small print readable. It does without {@code Graphics2D}, which would connect
 * the host program to a display.
 */
final class PictureScaler {
    private PictureScaler() {}

    /** The picture, with no side longer than {@code maxSide}. */
    static BufferedImage fit(BufferedImage picture, int maxSide) {
        double scale = (double) maxSide / Math.max(picture.getWidth(), picture.getHeight());
        if (scale >= 1) {
            return picture;
        }
        BufferedImage source = picture.getColorModel() instanceof IndexColorModel palette
                ? palette.convertToIntDiscrete(picture.getRaster(), palette.hasAlpha())
                : picture;
        WritableRaster target = source.getRaster()
                .createCompatibleWritableRaster(
                        Math.max(1, (int) Math.round(source.getWidth() * scale)),
                        Math.max(1, (int) Math.round(source.getHeight() * scale)));
        average(source.getRaster(), target);
        return new BufferedImage(source.getColorModel(), target, source.isAlphaPremultiplied(), null);
    }

    /** Empty if the format cannot hold the picture's colours. */
    static Optional<byte[]> encode(BufferedImage picture, String format) throws IOException {
        if (picture.getColorModel().getNumColorComponents() > 3) {
            return Optional.empty();
        }
        var bytes = new ByteArrayOutputStream();
        try (var output = new MemoryCacheImageOutputStream(bytes)) {
            if (!ImageIO.write(picture, format, output)) {
                return Optional.empty();
            }
        }
        return Optional.of(bytes.toByteArray());
    }

    private static void average(Raster source, WritableRaster target) {
        int bands = source.getNumBands();
        int[] row = new int[source.getWidth() * bands];
        int[] sums = new int[target.getWidth() * bands];
        int[] counts = new int[target.getWidth()];
        for (int y = 0, sourceY = 0; y < target.getHeight(); y++) {
            Arrays.fill(sums, 0);
            Arrays.fill(counts, 0);
            for (; sourceY * target.getHeight() / source.getHeight() == y; sourceY++) {
                source.getPixels(0, sourceY, source.getWidth(), 1, row);
                for (int sourceX = 0; sourceX < source.getWidth(); sourceX++) {
                    int x = sourceX * target.getWidth() / source.getWidth();
                    counts[x]++;
                    for (int band = 0; band < bands; band++) {
                        sums[x * bands + band] += row[sourceX * bands + band];
                    }
                }
            }
            Arrays.setAll(sums, i -> sums[i] / counts[i / bands]);
            target.setPixels(0, y, target.getWidth(), 1, sums);
        }
    }
}
