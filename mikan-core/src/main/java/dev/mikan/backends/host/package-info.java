/** The {@code host} mode, which isolates nothing. */
@NullMarked
package dev.mikan.backends.host;

import org.jspecify.annotations.NullMarked;
