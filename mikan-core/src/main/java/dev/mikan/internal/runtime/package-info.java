/** Joins state, vaults, the lifecycle and a back end into the public API. */
@NullMarked
package dev.mikan.internal.runtime;

import org.jspecify.annotations.NullMarked;
