/** Background jobs, kept as files inside the sandbox. */
@NullMarked
package dev.mikan.jobs;

import org.jspecify.annotations.NullMarked;
