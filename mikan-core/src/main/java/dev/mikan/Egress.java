package dev.mikan;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * What one conversation may reach when {@code sandbox.network} is {@code filtered}. A host is written as {@code
 * example.com} (ports 80 and 443), {@code *.example.com}, {@code db.example.com:5432} or {@code *}. A change applies to the
 * next connection or request. No method starts the sandbox.
 */
public interface Egress {
    /**
     * A host that the sandbox tried to reach and was refused.
     *
     * @param port 0 if the name itself was refused, before any port was named
     */
    record Blocked(String host, int port, long count, Instant last) {}

    /** Whether the settings make this sandbox's network filtered. If not, the lists are kept but have no effect. */
    boolean isFiltered();

    /** The hosts of {@code sandbox.egress.allow}, and then {@link #added()}. */
    List<String> allowed();

    /** The hosts of {@code sandbox.egress.deny}, which win over all else. */
    List<String> denied();

    /** The hosts that are allowed for this conversation alone. */
    List<String> added();

    /** The last 100 hosts that were refused, the latest first. */
    List<Blocked> blocked();

    /** Whether the lists let the sandbox reach this host, on port 443 unless it names one. */
    boolean allows(String host);

    /** Adds a host to this conversation's list. It needs {@link Capability#FILTERED_NETWORK}. */
    void allow(String host);

    /** Takes a host off this conversation's list, and returns whether it was there. */
    boolean disallow(String host);

    /** Replaces this conversation's list, whole or not at all. It needs {@link Capability#FILTERED_NETWORK}. */
    void setAdded(List<String> hosts);

    /** The hosts that {@link #setLimit} has limited this conversation to, if it has. */
    Optional<List<String>> limit();

    /**
     * Narrows this conversation's network, and never widens it. With no hosts, it is {@code none}. With up to 200, it is
     * {@code filtered}, unless the settings say {@code none}, and a host must be on this list as well as be allowed. Where
     * the settings say {@code bridge}, every public host counts as allowed. It applies as a changed setting does.
     */
    void setLimit(List<String> hosts);

    /** Gives it the network of the settings again. */
    void removeLimit();

    /**
     * What to tell someone who binds a secret to these hosts: that the network is not filtered, or that a host is not
     * allowed, each with its fix. It is empty if the secret will work.
     */
    List<String> bindingNotices(List<String> hosts);
}
