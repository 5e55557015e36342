package dev.mikan.spi;

/**
 * Why a machine must be replaced. The replacement waits until no command or job runs in it.
 *
 * @param reason words that follow "because", such as "its image changed"
 * @param unsafe whether commands must be refused until then: the machine has the wrong mounts, or a network that it
 *     should not have
 */
public record Drift(String reason, boolean unsafe) {}
