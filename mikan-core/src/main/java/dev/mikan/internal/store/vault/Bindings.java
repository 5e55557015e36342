package dev.mikan.internal.store.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.internal.egress.HostRule;
import java.security.SecureRandom;
import java.util.List;
import java.util.regex.Pattern;

/** The rules for a bound secret's hosts, value and placeholder. */
final class Bindings {
    private static final String PREFIX = "mikan_";
    private static final int MIN_PLACEHOLDER_LENGTH = 32;
    private static final String ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    private static final Pattern PLACEHOLDER = Pattern.compile(PREFIX + "[A-Za-z0-9]+");

    private Bindings() {}

    /** The hosts in their order, each once. */
    static List<HostRule> parseHosts(List<String> hosts) {
        List<HostRule> rules = hosts.stream().map(HostRule::parse).distinct().toList();
        if (rules.size() > Vault.MAX_BOUND_HOSTS) {
            throw new MikanException(
                    Kind.INVALID,
                    "A secret can be bound to at most " + Vault.MAX_BOUND_HOSTS
                            + " hosts. Name fewer, or use a form such as *.example.com.");
        }
        if (rules.stream().anyMatch(rule -> rule.pattern().equals("*"))) {
            throw new MikanException(
                    Kind.INVALID,
                    "A secret cannot be bound to *, since any host could then collect it. Name its hosts, such as"
                            + " api.github.com or *.example.com.");
        }
        return rules;
    }

    /** Returns a value that can stand in a request's header, and refuses any other. */
    static String checkValue(String name, String value) {
        if (new EnvName(name).checkValue(value).isBlank()) {
            throw new MikanException(
                    Kind.INVALID, name + " is bound to hosts, so its value cannot be empty. Give one, or remove it.");
        }
        if (value.chars().anyMatch(Character::isISOControl)) {
            throw new MikanException(
                    Kind.INVALID,
                    "The value of " + name + " holds a line break or another control character, which a secret that is"
                            + " bound to hosts cannot. Remove that, or store it unbound.");
        }
        return value;
    }

    /** As long as the value, unless that is short, so that putting one for the other keeps a reply's length. */
    static String newPlaceholder(String value) {
        var placeholder = new StringBuilder(PREFIX);
        int length = Math.max(MIN_PLACEHOLDER_LENGTH, value.getBytes(UTF_8).length);
        new SecureRandom()
                .ints(length - PREFIX.length(), 0, ALPHABET.length())
                .forEach(index -> placeholder.append(ALPHABET.charAt(index)));
        return placeholder.toString();
    }

    static boolean isPlaceholder(String text) {
        return text.length() >= MIN_PLACEHOLDER_LENGTH
                && text.length() <= EnvName.MAX_VALUE_BYTES
                && PLACEHOLDER.matcher(text).matches();
    }
}
