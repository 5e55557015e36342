/** The workspace on the host, and the parts of it that a sandbox may see. */
@NullMarked
package dev.mikan.internal.store.workspace;

import org.jspecify.annotations.NullMarked;
