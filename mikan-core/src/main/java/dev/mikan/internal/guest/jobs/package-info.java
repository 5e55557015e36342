/** Background jobs, kept as files inside the sandbox. */
@NullMarked
package dev.mikan.internal.guest.jobs;

import org.jspecify.annotations.NullMarked;
