/**
 * The public API. Start at {@link dev.mikan.Sandboxes}.
 *
 * <p>Only this package is promised to stay compatible. Its interfaces are for calling, not for implementing, unless
 * they are marked {@link java.lang.FunctionalInterface}. A later release may add methods to the others, constants to
 * enums, and components to what mikan returns or announces. So give a switch a default, and read a {@link
 * dev.mikan.Result}, a {@link dev.mikan.Job}, a status or an event by its accessors: their constructors and record
 * patterns are not promised. The five kinds of {@link dev.mikan.Outcome} are final.
 */
@NullMarked
package dev.mikan;

import org.jspecify.annotations.NullMarked;
