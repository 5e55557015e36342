/** The modes {@code container:} and {@code image:}, on Docker or Podman. */
@NullMarked
package dev.mikan.backends.docker;

import org.jspecify.annotations.NullMarked;
