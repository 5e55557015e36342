/** What a mode implements, and what it receives. Start at {@link dev.mikan.spi.BackendProvider}. */
@NullMarked
package dev.mikan.spi;

import org.jspecify.annotations.NullMarked;
