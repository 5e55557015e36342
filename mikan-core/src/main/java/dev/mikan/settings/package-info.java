/** The {@code sandbox} section of {@code settings.json}. */
@NullMarked
package dev.mikan.settings;

import org.jspecify.annotations.NullMarked;
