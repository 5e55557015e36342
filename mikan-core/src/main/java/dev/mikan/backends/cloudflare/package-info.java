/** The {@code cloudflare:} mode: a Cloudflare sandbox for each conversation, reached through a bridge Worker. */
@NullMarked
package dev.mikan.backends.cloudflare;

import org.jspecify.annotations.NullMarked;
