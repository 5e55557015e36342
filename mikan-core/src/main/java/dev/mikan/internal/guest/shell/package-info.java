/** Shells that stay open in a guest, and run each command as a child. supervisor.sh is the guest's side. */
@NullMarked
package dev.mikan.internal.guest.shell;

import org.jspecify.annotations.NullMarked;
