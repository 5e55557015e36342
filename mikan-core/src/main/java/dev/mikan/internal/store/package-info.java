/** What mikan keeps on the host's disk: the state directory and the workspace. */
@NullMarked
package dev.mikan.internal.store;

import org.jspecify.annotations.NullMarked;
