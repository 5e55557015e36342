/** The MCP server: the agent's tools in one conversation's sandbox, served by the official Java SDK. */
@NullMarked
package dev.mikan.app.mcp;

import org.jspecify.annotations.NullMarked;
