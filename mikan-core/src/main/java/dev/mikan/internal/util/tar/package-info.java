/** The tar format, in which files travel to and from sandboxes and come out of images. */
@NullMarked
package dev.mikan.internal.util.tar;

import org.jspecify.annotations.NullMarked;
