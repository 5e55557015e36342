package dev.mikan.spi;

import java.util.Optional;

/**
 * Paths inside a sandbox.
 *
 * @param workingDirectory where commands start; absolute
 * @param dataDirectory where mikan keeps this conversation's jobs and the like, made when it is needed; absolute, or
 *     starting with {@code ~/} for the home that the guest's shell starts with
 * @param credentialsMount where {@link Placement#credentials()} is mounted. When absent, file credentials can only be
 *     sent over the command stream.
 * @param ownHome whether, with {@code projectFiles}, commands get {@code DATA/home} as their {@code $HOME}, because
 *     conversations with different vaults share one user
 */
public record GuestLayout(
        String workingDirectory, String dataDirectory, Optional<String> credentialsMount, boolean ownHome) {

    /** Where a sandbox sees the workspace, in every mode that has a choice. */
    public static final String WORKSPACE = "/workspace";
}
