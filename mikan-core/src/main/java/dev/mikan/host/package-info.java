/** The {@code host} mode, which isolates nothing. */
@NullMarked
package dev.mikan.host;

import org.jspecify.annotations.NullMarked;
