package dev.mikan.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.FuzzTarget;
import java.util.Arrays;
import java.util.Locale;

public class DnsFuzzTest extends FuzzTarget {
    private static final int HEADER_BYTES = 12;
    private static final int ANSWER_BYTES = 16;

    /** Any packet gets silence or a short reply to its own question, and only an allowed name gets an address. */
    public static void fuzzerTestOneInput(byte[] packet) {
        var sandbox = new FakeSandbox().allow("*.example.test", "db.test:5432").deny("bad.example.test");

        byte[] reply = new NameServer(new NameAddresses(sandbox), sandbox)
                .answer(packet)
                .join();

        assertThat(sandbox.refusals).hasSizeLessThan(2);
        if (reply.length == 0) {
            return;
        }
        int answers = reply[7];
        int questionEnd = reply.length - answers * ANSWER_BYTES;
        assertThat(reply).startsWith(packet[0], packet[1]).hasSizeLessThanOrEqualTo(512);
        assertThat(reply[2]).as("the flag of a response").isNegative();
        assertThat(Arrays.copyOfRange(reply, HEADER_BYTES, questionEnd))
                .isEqualTo(Arrays.copyOfRange(packet, HEADER_BYTES, questionEnd));
        if (answers > 0) {
            assertThat(name(packet))
                    .matches("(?s).+\\.example\\.test\\.+|db\\.test\\.+|(.+\\.)?localhost\\.+")
                    .isNotEqualTo("bad.example.test.");
            assertThat(reply[reply.length - 4]).as("a loopback address").isEqualTo((byte) 127);
            assertThat(sandbox.refusals).isEmpty();
        }
    }

    private static String name(byte[] packet) {
        var name = new StringBuilder();
        for (int at = HEADER_BYTES; packet[at] != 0; at += 1 + (packet[at] & 0xff)) {
            name.append(new String(packet, at + 1, packet[at] & 0xff, ISO_8859_1))
                    .append('.');
        }
        return name.toString().toLowerCase(Locale.ROOT);
    }
}
