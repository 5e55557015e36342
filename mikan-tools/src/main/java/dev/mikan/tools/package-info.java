/**
 * The tools that an AI agent gets in its sandbox, for any framework. Start at {@link dev.mikan.tools.AgentTools}.
 */
@NullMarked
package dev.mikan.tools;

import org.jspecify.annotations.NullMarked;
