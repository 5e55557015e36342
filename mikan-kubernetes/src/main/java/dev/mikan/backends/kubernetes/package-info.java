/** The {@code kubernetes:} mode: a pod and a volume claim for each conversation. */
@NullMarked
package dev.mikan.backends.kubernetes;

import org.jspecify.annotations.NullMarked;
