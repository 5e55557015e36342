/** The HTTP API, with MCP over streamable HTTP and the metrics. {@code openapi.json} describes it. */
@NullMarked
package dev.mikan.app.http;

import org.jspecify.annotations.NullMarked;
