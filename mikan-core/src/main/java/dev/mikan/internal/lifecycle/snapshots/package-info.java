/** Saves, restores and forks a conversation's files and system. docs/architecture.md gives the order of the steps. */
@NullMarked
package dev.mikan.internal.lifecycle.snapshots;

import org.jspecify.annotations.NullMarked;
