/**
 * The public API. Start at {@link dev.mikan.Sandboxes}.
 *
 * <p>Only this package is promised to stay compatible. Its interfaces are for calling, not for implementing, unless
 * they are marked {@link java.lang.FunctionalInterface}.
 */
@NullMarked
package dev.mikan;

import org.jspecify.annotations.NullMarked;
