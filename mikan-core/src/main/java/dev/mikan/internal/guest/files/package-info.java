/** File operations, built on commands, so that the host never opens a path that a guest could have chosen. */
@NullMarked
package dev.mikan.internal.guest.files;

import org.jspecify.annotations.NullMarked;
