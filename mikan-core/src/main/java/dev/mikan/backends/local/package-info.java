/** The {@code local} mode: Linux namespaces for each conversation, made by bubblewrap. */
@NullMarked
package dev.mikan.backends.local;

import org.jspecify.annotations.NullMarked;
