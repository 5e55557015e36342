/** The page behind {@code /login}, where people store credentials without pasting them into a chat. */
@NullMarked
package dev.mikan.app.login;

import org.jspecify.annotations.NullMarked;
