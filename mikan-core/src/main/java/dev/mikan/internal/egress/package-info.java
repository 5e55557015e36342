/** The rules of the filtered network, and the seam between mikan and its gateway, which is in mikan-gateway. */
@NullMarked
package dev.mikan.internal.egress;

import org.jspecify.annotations.NullMarked;
