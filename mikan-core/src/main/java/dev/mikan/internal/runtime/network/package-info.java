/** Joins a filtered sandbox to the gateway: its helper, its policy, what it trusts, and the record of what it reached. */
@NullMarked
package dev.mikan.internal.runtime.network;

import org.jspecify.annotations.NullMarked;
