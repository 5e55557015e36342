/** What the HTTP API and the MCP server both need to take JSON in and send output back in bounded memory. */
@NullMarked
package dev.mikan.wire;

import org.jspecify.annotations.NullMarked;
