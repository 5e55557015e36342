/** The connections whose requests the gateway reads: plain HTTP, and TLS to the host of a bound secret. */
@NullMarked
package dev.mikan.gateway.http;

import org.jspecify.annotations.NullMarked;
