/** Implements the public API. A command goes from ConversationSandbox through CommandCall, Sessions, Session and Lease. */
@NullMarked
package dev.mikan.internal.runtime;

import org.jspecify.annotations.NullMarked;
