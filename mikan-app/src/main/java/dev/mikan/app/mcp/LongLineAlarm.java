package dev.mikan.app.mcp;

import dev.mikan.app.wire.Json;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.modern.McpStdio;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Tells the client when a line is too long. The SDK drops such a line without an answer. */
final class LongLineAlarm extends FilterInputStream {
    private static final int INVALID_REQUEST = -32600;

    private final OutputStream client;

    /** In UTF-16 units, as the SDK counts. */
    private long length;

    LongLineAlarm(InputStream in, OutputStream client) {
        super(in);
        this.client = client;
    }

    @Override
    public int read(byte[] bytes, int offset, int most) throws IOException {
        int count = in.read(bytes, offset, most);
        for (int i = offset; i < offset + count; i++) {
            long before = length;
            if (bytes[i] == '\n' || bytes[i] == '\r') {
                length = 0;
            } else if ((bytes[i] & 0xc0) != 0x80) {
                length += (bytes[i] & 0xf8) == 0xf0 ? 2 : 1;
            }
            if (before <= Json.MAX_BYTES && length > Json.MAX_BYTES) {
                var error = new JSONRPCError(INVALID_REQUEST, Json.tooLarge().getMessage());
                client.write(McpStdio.encodeLine(McpService.MAPPER, JSONRPCResponse.error(null, error)));
            }
        }
        return count;
    }
}
