/** Serves previews: a reverse proxy from a secret host name to a port in a sandbox. */
@NullMarked
package dev.mikan.app.preview;

import org.jspecify.annotations.NullMarked;
