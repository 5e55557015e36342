/** Stored credentials: each conversation's vault, and the shared profiles. */
@NullMarked
package dev.mikan.vault;

import org.jspecify.annotations.NullMarked;
