/** The state directory: its guards, its files and the locks that several processes share. */
@NullMarked
package dev.mikan.state;

import org.jspecify.annotations.NullMarked;
