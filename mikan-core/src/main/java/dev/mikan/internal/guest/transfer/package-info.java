/** Push and pull: copies trees between the workspace and a sandbox that does not mount it, as tar streams. */
@NullMarked
package dev.mikan.internal.guest.transfer;

import org.jspecify.annotations.NullMarked;
