/** Benchmarks and the soak test. Every target is a ratio of figures from one run, or a stated bound on memory. */
@NullMarked
package dev.mikan.bench;

import org.jspecify.annotations.NullMarked;
