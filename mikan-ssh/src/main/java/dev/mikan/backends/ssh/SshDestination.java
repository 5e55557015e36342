package dev.mikan.backends.ssh;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * How to reach one SSH server: the mode string, then mikan's settings, then the user's SSH set-up.
 *
 * @param hostKeyName what its key is filed under in known_hosts
 * @param knownHosts a new key is added to the first
 * @param identitiesOnly whether to leave out the agent's keys that are not among {@code identityFiles}
 * @param jump the server through which it is reached
 */
record SshDestination(
        String host,
        int port,
        String user,
        String hostKeyName,
        List<Path> knownHosts,
        boolean trustsNewHosts,
        List<Path> identityFiles,
        boolean identitiesOnly,
        Optional<Path> agent,
        Timing timing,
        Optional<SshDestination> jump) {
    private static final Pattern JUMP =
            Pattern.compile("(?:ssh://)?(?:(.+)@)?(?:\\[([^\\]]+)]|([^:@\\[]+))(?::(\\d{1,5}))?");
    private static final Pattern TOKEN = Pattern.compile("%(.)|\\$\\{(\\w+)}|^~(?=/|$)");
    private static final int MAX_JUMPS = 8;

    /** A connection is dead after {@code missedAlives} unanswered keep-alives, sent one each {@code aliveInterval}. */
    record Timing(Duration connect, Duration aliveInterval, int missedAlives) {}

    static SshDestination of(VmAddress mode, SshOptions settings, Map<String, String> environment) {
        var resolver = new Resolver(environment);
        SshConfig config = SshConfig.read(resolver.home(), mode.vm());
        String user = mode.user().or(() -> config.get("User")).orElse("root");
        int port = mode.port().orElseGet(() -> config.number("Port").orElse(22));
        return resolver.resolve(mode.vm(), config, user, port, settings, jumps(config), 0);
    }

    private static List<String> jumps(SshConfig config) {
        return config.get("ProxyJump")
                .filter(hosts -> !hosts.equals("none"))
                .map(hosts -> List.of(hosts.split(",", -1)))
                .orElse(List.of());
    }

    @Override
    public String toString() {
        return user + "@" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }

    /** Resolves a host against the local user's SSH configuration, keys and agent. */
    private record Resolver(Map<String, String> environment) {
        Path home() {
            return Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")));
        }

        String localUser() {
            return environment.getOrDefault("USER", System.getProperty("user.name"));
        }

        SshDestination resolve(
                String alias,
                SshConfig config,
                String user,
                int port,
                SshOptions settings,
                List<String> jumps,
                int depth) {
            if (jumps.isEmpty() && config.get("ProxyCommand").isPresent() && !config.is("ProxyCommand", "none")) {
                throw new MikanException(
                        Kind.UNSUPPORTED,
                        "The SSH configuration of " + Text.quoted(alias) + " has a ProxyCommand, which mikan does not"
                                + " run. Use ProxyJump, or forward a local port to the VM and name that.");
            }
            String host = config.hostName();
            Map<String, String> tokens = Map.of(
                    "%",
                    "%",
                    "d",
                    home().toString(),
                    "h",
                    host,
                    "n",
                    alias,
                    "p",
                    String.valueOf(port),
                    "r",
                    user,
                    "u",
                    localUser());
            Function<String, Path> path = text -> expand(text, tokens);
            Optional<Path> identity = settings.identityFile().map(path);
            if (identity.isPresent() && !Files.isRegularFile(identity.get())) {
                throw new MikanException(
                        Kind.INVALID,
                        "sandbox.ssh.identityFile names " + identity.get() + ", which is no file. Name a private key.");
            }
            List<String> identities =
                    orElse(config.all("IdentityFile"), "~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa");
            List<String> knownHosts = settings.knownHostsFile()
                    .map(List::of)
                    .orElseGet(() -> Stream.concat(
                                    orElse(config.all("UserKnownHostsFile"), "~/.ssh/known_hosts").stream(),
                                    orElse(config.all("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts").stream())
                            .map(file -> file.equals("none") ? "/dev/null" : file)
                            .toList());
            return new SshDestination(
                    host,
                    port,
                    user,
                    config.get("HostKeyAlias")
                            .orElse(port == 22 ? host : "[" + host + "]:" + port)
                            .toLowerCase(Locale.ROOT),
                    knownHosts.stream().map(path).toList(),
                    !config.is("StrictHostKeyChecking", "yes", "true"),
                    identity.map(List::of)
                            .orElseGet(() -> identities.stream().map(path).toList()),
                    identity.isPresent() || config.is("IdentitiesOnly", "yes", "true"),
                    agent(config, path),
                    new Timing(
                            config.time("ConnectTimeout").orElse(Duration.ofSeconds(15)),
                            config.time("ServerAliveInterval").orElse(Duration.ofSeconds(5)),
                            config.number("ServerAliveCountMax").orElse(3)),
                    jumps.isEmpty() ? Optional.empty() : Optional.of(jump(jumps, settings, depth + 1)));
        }

        private SshDestination jump(List<String> jumps, SshOptions settings, int depth) {
            Matcher parts = JUMP.matcher(jumps.getLast());
            if (!parts.matches() || depth > MAX_JUMPS) {
                throw new MikanException(
                        Kind.INVALID,
                        "ProxyJump " + Text.quoted(jumps.getLast()) + " in the SSH configuration is malformed or leads"
                                + " back to itself. Write it as USER@HOST:PORT.");
            }
            String alias = parts.group(2) != null ? parts.group(2) : parts.group(3);
            SshConfig config = SshConfig.read(home(), alias);
            return resolve(
                    alias,
                    config,
                    parts.group(1) != null ? parts.group(1) : config.get("User").orElse(localUser()),
                    parts.group(4) != null
                            ? Integer.parseInt(parts.group(4))
                            : config.number("Port").orElse(22),
                    new SshOptions(Optional.empty(), settings.knownHostsFile()),
                    jumps.size() > 1 ? jumps.subList(0, jumps.size() - 1) : jumps(config),
                    depth);
        }

        private Optional<Path> agent(SshConfig config, Function<String, Path> path) {
            String named = config.get("IdentityAgent").orElse("SSH_AUTH_SOCK");
            if (named.matches("SSH_AUTH_SOCK|\\$\\w+")) {
                return Optional.ofNullable(environment.get(named.replace("$", "")))
                        .filter(socket -> !socket.isEmpty())
                        .map(Path::of);
            }
            return named.equals("none") ? Optional.empty() : Optional.of(path.apply(named));
        }

        private Path expand(String text, Map<String, String> tokens) {
            return Path.of(TOKEN.matcher(text).replaceAll(token -> {
                String value = token.group(1) != null
                        ? tokens.getOrDefault(token.group(1), token.group())
                        : token.group(2) != null ? environment.getOrDefault(token.group(2), "") : home().toString();
                return Matcher.quoteReplacement(value);
            }));
        }

        private static List<String> orElse(List<String> values, String... defaults) {
            return values.isEmpty() ? List.of(defaults) : values;
        }
    }
}
