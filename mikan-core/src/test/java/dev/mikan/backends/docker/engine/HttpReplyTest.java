package dev.mikan.backends.docker.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class HttpReplyTest {
    private static final String CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    private static final String WHOLE = CHUNKED + "5;name=value\r\nhello\r\nA\r\n0123456789\r\n0\r\n";

    @Property(seed = "1", tries = 300)
    void chunksOfAnySizeCutAnywhereGiveBackTheBody(
            @ForAll @Size(max = 10) List<@Size(min = 1, max = 600) byte[]> chunks, @ForAll long seed)
            throws IOException {
        var wire = new StringBuilder(CHUNKED);
        var body = new ByteArrayOutputStream();
        for (byte[] chunk : chunks) {
            wire.append(Integer.toHexString(chunk.length))
                    .append("\r\n")
                    .append(new String(chunk, ISO_8859_1))
                    .append("\r\n");
            body.writeBytes(chunk);
        }
        var in = new Trickle(wire.append("0\r\n\r\n").toString().getBytes(ISO_8859_1), seed);
        assertThat(HttpReply.read(in, false).bytes(1 << 20)).isEqualTo(body.toByteArray());
    }

    @Example
    void aReplyThatIsCutShortAnywhereIsAnError() {
        for (String whole : List.of(WHOLE, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")) {
            for (int kept = 0; kept < whole.length(); kept++) {
                String cut = whole.substring(0, kept);
                assertThatThrownBy(() -> body(cut)).isInstanceOf(EOFException.class);
            }
        }
    }

    @Property(seed = "2", tries = 3000)
    void aDamagedReplyIsReadOrRefusedButNeverGrows(@ForAll @IntRange(max = 1000) int position, @ForAll byte value) {
        byte[] wire = WHOLE.getBytes(ISO_8859_1);
        wire[position % wire.length] = value;
        try {
            assertThat(body(new String(wire, ISO_8859_1))).hasSizeLessThan(wire.length);
        } catch (IOException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }

    @Example
    void anUpgradeLeavesWhatFollowsTheHeadInTheStream() throws IOException {
        var in = new ByteArrayInputStream("HTTP/1.1 101 UPGRADED\r\nUpgrade: tcp\r\n\r\nframes".getBytes(ISO_8859_1));
        assertThat(HttpReply.read(in, false).headers()).containsEntry("upgrade", "tcp");
        assertThat(in).hasContent("frames");
    }

    @Example
    void linesHeadersAndBodiesAreBounded() {
        assertThatThrownBy(() -> body("HTTP/1.1 200 " + "x".repeat(20_000))).hasMessageContaining("longer than");
        assertThatThrownBy(() -> body("HTTP/1.1 200 OK\r\n" + "A: b\r\n".repeat(200)))
                .hasMessageContaining("malformed");
        assertThatThrownBy(() -> body("HTTP/1.1 200 OK\r\n\r\n" + "x".repeat(1001)))
                .hasMessageContaining("longer than 1000");
        assertThatThrownBy(() -> body(CHUNKED + "ffffffffffffffff\r\n")).hasMessageContaining("malformed");
        assertThatThrownBy(() -> body("SSH-2.0-OpenSSH\r\n")).hasMessageContaining("does not speak HTTP");
    }

    private static byte[] body(String wire) throws IOException {
        return HttpReply.read(new ByteArrayInputStream(wire.getBytes(ISO_8859_1)), false)
                .bytes(1000);
    }
}
