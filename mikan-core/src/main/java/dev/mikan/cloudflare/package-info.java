/** The {@code cloudflare:} mode: a Cloudflare sandbox for each conversation, reached through a bridge Worker. */
@NullMarked
package dev.mikan.cloudflare;

import org.jspecify.annotations.NullMarked;
