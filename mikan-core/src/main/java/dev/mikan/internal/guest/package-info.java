/** What mikan does inside a sandbox. Each part is a script that runs there, so it works in every mode. */
@NullMarked
package dev.mikan.internal.guest;

import org.jspecify.annotations.NullMarked;
