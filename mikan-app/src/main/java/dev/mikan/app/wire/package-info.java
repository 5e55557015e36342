/** What the HTTP API, MCP and the login page share: the web server, JSON input, and output in bounded memory. */
@NullMarked
package dev.mikan.app.wire;

import org.jspecify.annotations.NullMarked;
