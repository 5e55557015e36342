/** mikan's end of the helper that carries a filtered sandbox's connections and DNS queries. */
@NullMarked
package dev.mikan.internal.guest.relay;

import org.jspecify.annotations.NullMarked;
