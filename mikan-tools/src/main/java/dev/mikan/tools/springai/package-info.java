/** The agent's tools for Spring AI, which the program must depend on itself. */
@NullMarked
package dev.mikan.tools.springai;

import org.jspecify.annotations.NullMarked;
