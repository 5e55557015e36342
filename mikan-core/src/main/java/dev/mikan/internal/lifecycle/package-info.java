/**
 * When managed sandboxes start, change and stop. It is the same for every back end that has machines.
 *
 * <p>Two locks per conversation hold across processes. Whoever changes the machine holds the <em>transition</em> lock.
 * Each command in flight shares the <em>lease</em>, which stopping and replacing need exclusively and never wait for.
 */
@NullMarked
package dev.mikan.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
