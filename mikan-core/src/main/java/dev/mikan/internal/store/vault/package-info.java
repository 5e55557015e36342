/** Stored credentials: each conversation's vault, and the shared profiles. */
@NullMarked
package dev.mikan.internal.store.vault;

import org.jspecify.annotations.NullMarked;
