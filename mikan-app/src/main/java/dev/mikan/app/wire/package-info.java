/** What the front doors share to take JSON in and send output back in bounded memory. */
@NullMarked
package dev.mikan.app.wire;

import org.jspecify.annotations.NullMarked;
