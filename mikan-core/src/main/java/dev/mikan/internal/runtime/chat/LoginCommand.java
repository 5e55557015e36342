package dev.mikan.internal.runtime.chat;

import dev.mikan.ChatMessage;
import dev.mikan.ConversationId;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.Vaults;
import dev.mikan.internal.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The chat command {@code /login} and its subcommands. */
public final class LoginCommand {
    private static final String USAGE = """
            /login: a link to a page that stores credentials for this conversation
            /login shared list
            /login shared create NAME
            /login shared update NAME
            /login shared delete NAME
            /login copy NAME: copy a shared profile into this conversation's vault
            Do not paste secrets into the chat.""";

    private final Vaults vaults;
    private final @Nullable LoginLinks links;
    private final UnaryOperator<List<String>> bindingNotices;

    /** {@code bindingNotices} is the conversation's {@link dev.mikan.Egress#bindingNotices}. */
    public LoginCommand(Vaults vaults, @Nullable LoginLinks links, UnaryOperator<List<String>> bindingNotices) {
        this.bindingNotices = bindingNotices;
        this.vaults = vaults;
        this.links = links;
    }

    /** The reply to {@code /login} followed by these words. A refusal is a reply too. */
    String handle(ConversationId id, List<String> arguments, ChatMessage message) {
        if (!message.isPrivate()) {
            return "/login works only in a private chat, because anyone who sees its link can use it. Send it to me"
                    + " in a direct message.";
        }
        try {
            if (arguments.isEmpty()) {
                return link(vaults.conversation(id.value()));
            }
            if (!is(arguments, 0, "shared") && !is(arguments, 0, "copy")) {
                return USAGE;
            }
            return message.isAdmin() ? administer(id, arguments) : "Only an administrator can use shared profiles.";
        } catch (MikanException e) {
            return String.valueOf(e.getMessage());
        }
    }

    private String administer(ConversationId id, List<String> words) {
        if (is(words, 0, "copy")) {
            return words.size() == 2 ? copy(words.get(1), id) : USAGE;
        }
        if (words.size() == 2 && is(words, 1, "list")) {
            List<String> names = vaults.sharedNames();
            return names.isEmpty()
                    ? "There are no shared profiles. Make one with /login shared create NAME."
                    : "Shared profiles: " + String.join(", ", names);
        }
        if (words.size() != 3) {
            return USAGE;
        }
        String name = words.get(2);
        return switch (words.get(1).toLowerCase(Locale.ROOT)) {
            case "create" -> create(name);
            case "update" -> link(vaults.shared(existing(name)));
            case "delete" -> delete(existing(name));
            default -> USAGE;
        };
    }

    private String create(String name) {
        spelling(name).ifPresent(taken -> {
            throw new MikanException(
                    Kind.CONFLICT,
                    "The shared profile " + taken + " already exists. Use /login shared update " + taken + ".");
        });
        // The link comes first, so that no profile is made where no page can be served.
        String reply = link(vaults.shared(name));
        vaults.createShared(name);
        return "Created the shared profile " + name + ". " + reply;
    }

    private String delete(String name) {
        vaults.deleteShared(name);
        return "Deleted the shared profile " + name + ". Conversations keep the copies that they have.";
    }

    private String copy(String profile, ConversationId id) {
        String name = existing(profile);
        Vault own = vaults.conversation(id.value());
        List<String> before = contents(own).toList();
        List<String> copied = vaults.copyShared(name, id.value());
        if (copied.isEmpty()) {
            return "The shared profile " + name + " is empty, so nothing was copied.";
        }
        var reply = new StringJoiner("\n")
                .add("Copied from " + name + " into this conversation's vault: "
                        + copied.stream().map(Text::name).collect(Collectors.joining(", ")));
        List<String> replaced = contents(vaults.shared(name))
                .filter(before::contains)
                .map(Text::name)
                .toList();
        if (!replaced.isEmpty()) {
            reply.add("That replaced what it had as " + String.join(", ", replaced) + ".");
        }
        List<String> hosts = own.hosts().entrySet().stream()
                .filter(bound -> copied.contains(bound.getKey()))
                .flatMap(bound -> bound.getValue().stream())
                .distinct()
                .toList();
        if (!hosts.isEmpty()) {
            bindingNotices.apply(hosts).forEach(reply::add);
        }
        return reply.toString();
    }

    /** The names of its variables and the paths of its files. */
    private static Stream<String> contents(Vault vault) {
        return Stream.concat(vault.envNames().stream(), vault.files().stream().map(Vault.StoredFile::target));
    }

    private String link(Vault vault) {
        if (links == null) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    "No login page is served here. Use mikan serve or the console, or store credentials with mikan vault.");
        }
        return "Open this link to store credentials in the vault " + vault.name()
                + ". It is good for one login within 15 minutes; do not share it.\n" + links.issue(vault);
    }

    private String existing(String name) {
        return spelling(name)
                .orElseThrow(() -> new MikanException(
                        Kind.NOT_FOUND,
                        "There is no shared profile " + Text.quoted(name) + ". See /login shared list."));
    }

    /** How an existing profile's name is spelt, since letter case does not matter in chat. */
    private Optional<String> spelling(String name) {
        List<String> names = vaults.sharedNames();
        return names.contains(name)
                ? Optional.of(name)
                : names.stream().filter(name::equalsIgnoreCase).findFirst();
    }

    private static boolean is(List<String> words, int index, String word) {
        return words.get(index).equalsIgnoreCase(word);
    }
}
