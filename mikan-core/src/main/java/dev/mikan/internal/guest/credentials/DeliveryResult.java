package dev.mikan.internal.guest.credentials;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a delivery achieved.
 *
 * @param home the guest's home, if it was asked
 * @param paths where each file can be read, by its name in the vault
 * @param problems notices for the user
 * @param complete false if old copies may remain in the guest
 */
record DeliveryResult(Optional<String> home, Map<String, String> paths, List<String> problems, boolean complete) {
    static final DeliveryResult NOTHING = new DeliveryResult(Optional.empty(), Map.of(), List.of(), true);
}
