/** mikan's end of the helper: starting it, its frames, and the connections and DNS queries that it carries. */
@NullMarked
package dev.mikan.internal.guest.relay;

import org.jspecify.annotations.NullMarked;
