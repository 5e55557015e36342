/** The {@code sandbox} section of {@code settings.json}. */
@NullMarked
package dev.mikan.internal.store.settings;

import org.jspecify.annotations.NullMarked;
