/** Text for messages and names. */
@NullMarked
package dev.mikan.text;

import org.jspecify.annotations.NullMarked;
