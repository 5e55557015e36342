/** A small client for the Engine API of Docker and Podman, on the JDK's own sockets. It knows nothing of sandboxes. */
@NullMarked
package dev.mikan.backends.docker.engine;

import org.jspecify.annotations.NullMarked;
