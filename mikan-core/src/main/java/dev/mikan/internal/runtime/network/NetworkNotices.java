package dev.mikan.internal.runtime.network;

import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.store.conversation.BlockedHosts;
import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.List;

/** What a model is told about refusals: the host, whether to try again, and who can change it. */
final class NetworkNotices {
    private static final int MAX_NOTICES = 5;

    private NetworkNotices() {}

    /** @param refused the latest first */
    static List<String> of(List<BlockedHosts.Entry> refused) {
        List<String> all =
                refused.reversed().stream().map(NetworkNotices::of).distinct().toList();
        var notices = new ArrayList<>(all.subList(0, Math.min(all.size(), MAX_NOTICES)));
        if (all.size() > MAX_NOTICES) {
            notices.add("The filtered network refused " + (all.size() - MAX_NOTICES)
                    + " more hosts. The operator can list them with mikan egress show.");
        }
        return notices;
    }

    private static String of(BlockedHosts.Entry entry) {
        boolean isName = HostRule.canonicalName(entry.host()).isPresent();
        boolean plainPort = entry.port() == 0 || HostRule.WEB_PORTS.contains(entry.port());
        String host = (isName ? entry.host() : Text.quoted(entry.host())) + (plainPort ? "" : ":" + entry.port());
        String refused = "The filtered network refused " + host;
        return switch (entry.why()) {
            case NOT_ALLOWED ->
                refused + ", which is not allowed. Trying again will not help."
                        + (isName
                                ? " An administrator can allow it with /pi-sandbox allow " + host
                                        + ", and the operator in sandbox.egress.allow."
                                : "");
            case DENIED ->
                refused
                        + ", which sandbox.egress.deny forbids, or this conversation's own limit. Only the operator can change that.";
            case PRIVATE_ADDRESS ->
                refused + ", because its address is private or the host's own. If it is meant to be reached, the"
                        + " operator can name it in sandbox.egress.hosts.";
            case NO_NAME ->
                "The filtered network refused a connection that named no host. Connect by name, with HTTP or with TLS"
                        + " that sends the name. Any other protocol needs an allowed HOST:PORT.";
            case MISDIRECTED ->
                "The filtered network refused a request, because its Host header did not match its connection (" + host
                        + "). Use one connection for each host.";
            case BAD_CERTIFICATE ->
                refused + ", because its certificate could not be verified, and sent it no secret. If it has a private"
                        + " authority, the operator can add that to sandbox.egress.caFile.";
            case UNREACHABLE -> host + " is allowed, but mikan could not reach it. Check the name, or try again later.";
            case TOO_MANY ->
                "The filtered network refused a connection, because this sandbox has too many. Use fewer at once.";
            case NO_POLICY ->
                "The filtered network refuses every host, because mikan cannot read its settings, this conversation's"
                        + " list of hosts or its vault. The operator can find the fault with mikan doctor.";
        };
    }
}
