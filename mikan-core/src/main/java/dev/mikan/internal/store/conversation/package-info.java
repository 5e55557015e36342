/** Which key and directory each conversation id has, and what the state directory remembers about it. */
@NullMarked
package dev.mikan.internal.store.conversation;

import org.jspecify.annotations.NullMarked;
