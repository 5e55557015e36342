package dev.mikan;

import java.net.URI;

/** Gives {@code /login} its links. Whoever serves the login page supplies one. */
@FunctionalInterface
public interface LoginLinks {
    /** A single-use link to a page that writes to this vault. */
    URI issue(Vault vault);
}
