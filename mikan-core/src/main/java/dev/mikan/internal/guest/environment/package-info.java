/** The shell and the variables that a user's command finds in a guest. mikan's own scripts get neither. */
@NullMarked
package dev.mikan.internal.guest.environment;

import org.jspecify.annotations.NullMarked;
