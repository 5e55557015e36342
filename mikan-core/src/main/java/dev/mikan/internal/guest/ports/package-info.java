/** Connections from mikan to a sandbox's TCP ports, through the helper. */
@NullMarked
package dev.mikan.internal.guest.ports;

import org.jspecify.annotations.NullMarked;
