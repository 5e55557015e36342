package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.CRC32;
import javax.imageio.IIOImage;
import javax.imageio.ImageIO;
import javax.imageio.ImageWriter;
import javax.imageio.stream.MemoryCacheImageOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code read} sends only a picture that a model's API takes. */
class PicturesTest extends FilesFixture {
    @ParameterizedTest
    @ValueSource(strings = {"png", "jpeg", "gif"})
    void aTallPictureIsScaledDownAndTheModelIsTold(String format) throws IOException {
        var tall = new BufferedImage(1280, 9000, BufferedImage.TYPE_BYTE_GRAY);
        int[] white = new int[1280 * 4500];
        Arrays.fill(white, 255);
        tall.getRaster().setPixels(0, 4500, 1280, 4500, white);
        put("tall", encode(tall, format));

        ToolResult result = call("read", "path", "tall");

        assertThat(result.text()).contains("from 1280 by 9000 pixels to 284 by 2000", "crop");
        assertThat(result.picture().orElseThrow().mimeType())
                .isEqualTo(format.equals("jpeg") ? "image/jpeg" : "image/png");
        BufferedImage sent = decode(result);
        assertThat(new int[] {sent.getWidth(), sent.getHeight()}).containsExactly(284, 2000);
        assertThat(sent.getRGB(100, 900)).isEqualTo(0xff000000);
        assertThat(sent.getRGB(283, 1999)).isEqualTo(0xffffffff);
    }

    @Test
    void scalingAveragesThinLinesAndKeepsTransparency() throws IOException {
        var stripes = new BufferedImage(4000, 1, BufferedImage.TYPE_INT_ARGB);
        for (int x = 0; x < 2000; x++) {
            stripes.setRGB(x, 0, x % 2 == 0 ? 0xff000000 : 0xfffe0000);
        }
        put("stripes", encode(stripes, "png"));

        BufferedImage sent = decode(call("read", "path", "stripes"));

        assertThat(sent.getRGB(500, 0)).isEqualTo(0xff7f0000);
        assertThat(sent.getRGB(1500, 0)).isZero();
    }

    @Test
    void aPictureThatGrowsWhenScaledIsScaledFurther() throws IOException {
        var noise = new BufferedImage(2100, 1500, BufferedImage.TYPE_BYTE_INDEXED);
        noise.getRaster()
                .setPixels(
                        0,
                        0,
                        2100,
                        1500,
                        new Random(8).ints(2100 * 1500, 0, 256).toArray());
        put("noise", encode(noise, "png"));

        ToolResult result = call("read", "path", "noise");

        assertThat(result.picture().orElseThrow().base64().length()).isLessThanOrEqualTo(5_000_000);
        assertThat(decode(result).getWidth()).isBetween(800, 1999);
    }

    @ParameterizedTest
    @ValueSource(strings = {"png", "jpeg", "gif"})
    void aWholePictureIsSentAsItIsAndOneThatIsCutOffIsRefused(String format) throws IOException {
        var picture = new BufferedImage(200, 200, BufferedImage.TYPE_BYTE_GRAY);
        picture.getRaster()
                .setPixels(0, 0, 200, 200, new Random(8).ints(200 * 200, 0, 256).toArray());
        byte[] whole = encode(picture, format);
        put("whole", whole);

        assertThat(sent(call("read", "path", "whole"))).isEqualTo(whole);
        for (int length : new int[] {20, whole.length / 2}) {
            put("cut", Arrays.copyOf(whole, length));
            assertThat(failed("read", "path", "cut")).contains("damaged");
        }
    }

    @Test
    void aPngWithAWrongSumOrAHeaderThatClaimsBillionsOfPixelsIsRefused() throws IOException {
        byte[] png = encode(new BufferedImage(1, 1, BufferedImage.TYPE_INT_RGB), "png");
        ByteBuffer header = ByteBuffer.wrap(png).putInt(16, 40_000).putInt(20, 50_000);
        put("bomb", png);
        assertThat(failed("read", "path", "bomb")).contains("damaged");

        var sum = new CRC32();
        sum.update(png, 12, 17);
        header.putInt(29, (int) sum.getValue());
        put("bomb", png);
        assertThat(failed("read", "path", "bomb")).contains("40000 by 50000", "Scale it down");
    }

    @Test
    void anAnimationGivesItsFirstFrame() throws IOException {
        var gif = new ByteArrayOutputStream();
        ImageWriter writer = ImageIO.getImageWritersByFormatName("gif").next();
        try (var output = new MemoryCacheImageOutputStream(gif)) {
            writer.setOutput(output);
            writer.prepareWriteSequence(null);
            for (int colour : new int[] {0xffff0000, 0xff0000ff}) {
                var frame = new BufferedImage(8, 8, BufferedImage.TYPE_BYTE_INDEXED);
                frame.setRGB(0, 0, colour);
                writer.writeToSequence(new IIOImage(frame, null, null), null);
            }
            writer.endWriteSequence();
        }
        put("moving", gif.toByteArray());

        ToolResult result = call("read", "path", "moving");

        assertThat(result.text()).isEqualTo("[This is the first frame of an animation.]");
        assertThat(result.picture().orElseThrow().mimeType()).isEqualTo("image/png");
        assertThat(decode(result).getRGB(0, 0)).isEqualTo(0xffff0000);
    }

    @Test
    void aWebpPictureIsJudgedByItsHeader() {
        byte[] lossless = Base64.getDecoder().decode("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==");
        byte[] lossy = Base64.getDecoder().decode("UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA");
        for (byte[] pixel : List.of(lossless, lossy)) {
            put("webp", pixel);
            assertThat(sent(call("read", "path", "webp"))).isEqualTo(pixel);
            put("webp", Arrays.copyOf(pixel, pixel.length - 2));
            assertThat(failed("read", "path", "webp")).contains("damaged");
        }

        littleEndian(lossless).putInt(21, 1279 | (8999 << 14));
        littleEndian(lossy).putChar(26, (char) 1280).putChar(28, (char) 9000);
        byte[] extended = lossy.clone();
        littleEndian(extended)
                .put(12, "VP8X".getBytes(ISO_8859_1))
                .putInt(20, 0)
                .putInt(24, 1279)
                .putInt(27, 8999);
        for (byte[] tall : List.of(lossless, lossy, extended)) {
            put("webp", tall);
            assertThat(failed("read", "path", "webp")).contains("1280 by 9000");
        }
        extended[20] = 2;
        put("webp", extended);
        assertThat(failed("read", "path", "webp")).contains("animated");
    }

    @Test
    void aScreenshotIsFoundUnderThePlainFormOfItsName() throws IOException {
        byte[] png = encode(new BufferedImage(9, 9, BufferedImage.TYPE_INT_RGB), "png");
        put("Shot 9.00\u202fPM.png", png);

        ToolResult result = call("read", "path", "Shot 9.00 PM.png");

        assertThat(sent(result)).isEqualTo(png);
        assertThat(result.text()).contains("U+202F");
    }

    @Test
    void withoutPicturesNeitherTheDescriptionNorARefusalPromisesOne() throws IOException {
        AgentTools textOnly = AgentTools.of(sandbox).withoutPictures();
        put("oversized", Arrays.copyOf(encode(new BufferedImage(9, 9, BufferedImage.TYPE_INT_RGB), "png"), 4_000_000));
        put("zeros", new byte[9]);

        assertThat(AgentTools.of(sandbox).definitions().get(1).description()).contains("as an image");
        assertThat(textOnly.definitions().get(1).description())
                .contains("pictures cannot be shown")
                .doesNotContain("image");
        assertThat(textOnly.call("read", Map.of("path", "oversized")).text())
                .contains("pictures cannot be shown")
                .doesNotContain("Scale");
        assertThat(textOnly.call("read", Map.of("path", "zeros")).text())
                .contains("binary")
                .doesNotContain("PNG");
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static byte[] encode(BufferedImage picture, String format) throws IOException {
        var bytes = new ByteArrayOutputStream();
        assertThat(ImageIO.write(picture, format, bytes)).isTrue();
        return bytes.toByteArray();
    }

    private static byte[] sent(ToolResult result) {
        assertThat(result.picture()).as(result.text()).isPresent();
        return Base64.getDecoder().decode(result.picture().orElseThrow().base64());
    }

    private static BufferedImage decode(ToolResult result) throws IOException {
        return ImageIO.read(new ByteArrayInputStream(sent(result)));
    }
}
