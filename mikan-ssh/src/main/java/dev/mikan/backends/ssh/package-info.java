/** The {@code firecracker:} mode: shells in a VM that the user runs, reached over SSH. */
@NullMarked
package dev.mikan.backends.ssh;

import org.jspecify.annotations.NullMarked;
