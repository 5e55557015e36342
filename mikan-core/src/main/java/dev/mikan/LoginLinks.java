package dev.mikan;

import java.net.URI;

/** Gives {@code /login} its links. Whoever serves the login page supplies one. */
@FunctionalInterface
public interface LoginLinks {
    /** A single-use link to a page that writes to this vault. */
    URI issue(Vault vault);

    /** The same for a conversation's vault, with its network, so that the page can bind secrets where that works. */
    default URI issue(Vault vault, Egress egress) {
        return issue(vault);
    }

    /** The same, with what the conversation's mode gives to commands, so that the page can say so. */
    default URI issue(Vault vault, Egress egress, Delivery delivery) {
        return issue(vault, egress);
    }

    /** Which of a vault's credentials reach commands. */
    record Delivery(boolean variables, boolean files) {
        public static final Delivery ALL = new Delivery(true, true);
    }
}
