/** An agent that works in a mikan sandbox. */
@NullMarked
package example;

import org.jspecify.annotations.NullMarked;
