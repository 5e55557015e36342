/** Brings a vault's variables and files to a sandbox. */
@NullMarked
package dev.mikan.internal.guest.credentials;

import org.jspecify.annotations.NullMarked;
