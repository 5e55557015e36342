/** The mode {@code nice:LEVEL}, which runs commands on this machine at a lower priority. It isolates nothing. */
@NullMarked
package example.nice;

import org.jspecify.annotations.NullMarked;
