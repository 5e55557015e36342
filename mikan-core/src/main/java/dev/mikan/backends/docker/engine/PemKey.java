package dev.mikan.backends.docker.engine;

import java.io.ByteArrayOutputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a private key in PKCS#8, PKCS#1 or SEC1 form. The JDK knows only the first, so the others are wrapped in it. */
final class PemKey {
    private static final Pattern BLOCK =
            Pattern.compile("-----BEGIN (RSA |EC |)PRIVATE KEY-----([A-Za-z0-9+/=\\s]+)-----END");
    private static final int SEQUENCE = 0x30;
    private static final int OCTET_STRING = 0x04;
    private static final int CURVE_FIELD = 0xa0;
    private static final byte[] VERSION_0 = {2, 1, 0};
    private static final byte[] RSA_WITH_NO_PARAMETERS = HexFormat.of().parseHex("06092a864886f70d0101010500");
    private static final byte[] ELLIPTIC_CURVE = HexFormat.of().parseHex("06072a8648ce3d0201");

    private PemKey() {}

    static PrivateKey parse(String pem) throws GeneralSecurityException {
        Matcher block = BLOCK.matcher(pem);
        if (!block.find()) {
            throw new GeneralSecurityException(
                    pem.contains("ENCRYPTED")
                            ? "key.pem has a passphrase, which openssl pkey can take off"
                            : "key.pem is missing or holds no private key");
        }
        byte[] pkcs8;
        try {
            byte[] key = Base64.getMimeDecoder().decode(block.group(2));
            pkcs8 = switch (block.group(1)) {
                case "RSA " -> wrap(element(SEQUENCE, RSA_WITH_NO_PARAMETERS), key);
                case "EC " -> wrap(element(SEQUENCE, ELLIPTIC_CURVE, curve(key)), key);
                default -> key;
            };
        } catch (IllegalArgumentException | BufferUnderflowException e) {
            throw new GeneralSecurityException("key.pem is damaged");
        }
        for (String algorithm : List.of("RSA", "EC", "EdDSA")) {
            try {
                return KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
            } catch (InvalidKeySpecException e) {
                // Try the next algorithm.
            }
        }
        throw new GeneralSecurityException("key.pem holds no RSA, EC or EdDSA key");
    }

    private static byte[] wrap(byte[] algorithm, byte[] key) {
        return element(SEQUENCE, VERSION_0, algorithm, element(OCTET_STRING, key));
    }

    /** The curve's identifier, which SEC1 keeps inside the key and PKCS#8 beside it. */
    private static byte[] curve(byte[] sec1) {
        ByteBuffer der = ByteBuffer.wrap(sec1);
        der.get();
        var unused = length(der);
        while (true) {
            int tag = der.get() & 0xff;
            byte[] content = new byte[length(der)];
            der.get(content);
            if (tag == CURVE_FIELD) {
                return content;
            }
        }
    }

    private static int length(ByteBuffer der) {
        int first = der.get() & 0xff;
        return switch (first) {
            case 0x81 -> der.get() & 0xff;
            case 0x82 -> der.getShort() & 0xffff;
            default -> first;
        };
    }

    private static byte[] element(int tag, byte[]... parts) {
        int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        var der = new ByteArrayOutputStream();
        der.write(tag);
        if (length > 0xff) {
            der.write(0x82);
            der.write(length >> 8);
        } else if (length > 0x7f) {
            der.write(0x81);
        }
        der.write(length);
        Arrays.stream(parts).forEach(der::writeBytes);
        return der.toByteArray();
    }
}
