package dev.mikan.gateway.http;

import java.time.Duration;

/**
 * How long a connection may wait.
 *
 * @param handshake for each of the two TLS handshakes
 * @param idle with no request open, until the next one's headers are whole
 * @param silence with a request or a WebSocket open, while nothing moves either way
 * @param linger after the last reply, for the guest to stop sending
 * @param pause in a reply of no stated length, before the word that it ends in is passed on
 * @param tick how often the first four are checked
 */
record Timeouts(Duration handshake, Duration idle, Duration silence, Duration linger, Duration pause, Duration tick) {
    static final Timeouts DEFAULT = new Timeouts(
            Duration.ofSeconds(30),
            Duration.ofMinutes(5),
            Duration.ofHours(1),
            Duration.ofSeconds(5),
            Duration.ofMillis(200),
            Duration.ofSeconds(1));
}
