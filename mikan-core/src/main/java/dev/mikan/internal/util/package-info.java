/** Small helpers that know nothing about sandboxes. */
@NullMarked
package dev.mikan.internal.util;

import org.jspecify.annotations.NullMarked;
