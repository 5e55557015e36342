package dev.mikan.internal.egress;

/** Why the gateway did not carry a lookup, a connection or a request. The names are stored, so they stay. */
public enum Refusal {
    /** No rule allows it. */
    NOT_ALLOWED,

    /** A rule of {@code sandbox.egress.deny} covers it. */
    DENIED,

    /** The name is allowed, but resolves to a loopback, private or link-local address, or to one of the host's own. */
    PRIVATE_ADDRESS,

    /** The connection named no host: TLS with no SNI, HTTP with no {@code Host}, or neither protocol. */
    NO_NAME,

    /** A request named another host than its connection did. */
    MISDIRECTED,

    /** The host of a bound secret showed a certificate that is not valid for it. */
    BAD_CERTIFICATE,

    /** The host is allowed, but did not resolve or did not answer. */
    UNREACHABLE,

    /** The sandbox has as many connections as it may. */
    TOO_MANY,

    /** The settings, the conversation's list or its vault could not be read, so nothing is allowed. */
    NO_POLICY
}
