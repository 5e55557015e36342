/** Programs on pseudo-terminals in a guest, and the screens that they draw. */
@NullMarked
package dev.mikan.internal.guest.terminals;

import org.jspecify.annotations.NullMarked;
