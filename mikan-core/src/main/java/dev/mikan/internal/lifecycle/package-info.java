/**
 * When sandboxes start, change and stop. The lifecycle takes values and returns what happened. It talks to the engine
 * and the state directory, and never to a guest or to the runtime above it.
 */
@NullMarked
package dev.mikan.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
