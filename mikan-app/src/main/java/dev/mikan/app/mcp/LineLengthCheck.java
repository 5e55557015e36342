package dev.mikan.app.mcp;

import dev.mikan.app.wire.WireJson;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.modern.McpStdio;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Tells the client when a line is too long. The SDK drops such a line without an answer. */
final class LineLengthCheck extends FilterInputStream {
    private static final int INVALID_REQUEST = -32600;

    private final OutputStream client;

    /** In UTF-16 units, as the SDK counts. */
    private long length;

    LineLengthCheck(InputStream in, OutputStream client) {
        super(in);
        this.client = client;
    }

    @Override
    public int read(byte[] bytes, int offset, int maxLength) throws IOException {
        int count = in.read(bytes, offset, maxLength);
        for (int i = offset; i < offset + count; i++) {
            long before = length;
            if (bytes[i] == '\n' || bytes[i] == '\r') {
                length = 0;
            } else if ((bytes[i] & 0xc0) != 0x80) {
                length += (bytes[i] & 0xf8) == 0xf0 ? 2 : 1;
            }
            if (before <= WireJson.MAX_BYTES && length > WireJson.MAX_BYTES) {
                var error =
                        new JSONRPCError(INVALID_REQUEST, WireJson.tooLarge().getMessage());
                client.write(McpStdio.encodeLine(McpService.MAPPER, JSONRPCResponse.error(null, error)));
            }
        }
        return count;
    }
}
