/** The state directory: its guards, its files and the locks that several processes share. */
@NullMarked
package dev.mikan.internal.store.state;

import org.jspecify.annotations.NullMarked;
