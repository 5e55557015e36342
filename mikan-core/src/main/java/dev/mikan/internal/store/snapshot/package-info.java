/** The files that hold a conversation's snapshots. docs/reference/state.md describes their format. */
@NullMarked
package dev.mikan.internal.store.snapshot;

import org.jspecify.annotations.NullMarked;
