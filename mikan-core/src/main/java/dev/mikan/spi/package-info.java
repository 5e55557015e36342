/** What a mode must supply. All that lies above this package is written once, and asks only for capabilities. */
@NullMarked
package dev.mikan.spi;

import org.jspecify.annotations.NullMarked;
