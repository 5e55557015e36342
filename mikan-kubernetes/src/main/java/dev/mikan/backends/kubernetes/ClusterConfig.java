package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Text;
import io.fabric8.kubernetes.api.model.ExecConfig;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.CertUtils;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the cluster in kubectl's order, from the given environment and never from the process's own. */
final class ClusterConfig {
    static final Path SERVICE_ACCOUNT = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

    private ClusterConfig() {}

    static Config find(Map<String, String> environment, Path serviceAccount) {
        String listed = environment.getOrDefault("KUBECONFIG", "").strip();
        if (!listed.isEmpty()) {
            List<File> files = Stream.of(listed.split(File.pathSeparator, -1))
                    .map(File::new)
                    .filter(File::isFile)
                    .toList();
            if (files.isEmpty()) {
                throw new MikanException(
                        Kind.INVALID,
                        "KUBECONFIG names " + Text.quoted(listed) + ", which is no file. Correct it, or unset it.");
            }
            return fromFiles(files, environment);
        }
        String home = environment.getOrDefault("HOME", "");
        if (!home.isEmpty() && Files.isRegularFile(Path.of(home, ".kube", "config"))) {
            return fromFiles(List.of(Path.of(home, ".kube", "config").toFile()), environment);
        }
        String host = environment.getOrDefault("KUBERNETES_SERVICE_HOST", "");
        if (!host.isEmpty() && Files.exists(serviceAccount.resolve("token"))) {
            return inCluster(host, environment.getOrDefault("KUBERNETES_SERVICE_PORT", "443"), serviceAccount);
        }
        throw new MikanException(
                Kind.UNAVAILABLE,
                "No Kubernetes cluster is configured: KUBECONFIG is unset, there is no ~/.kube/config, and this is no pod"
                        + " with a service account token. Set KUBECONFIG.");
    }

    private static Config fromFiles(List<File> files, Map<String, String> environment) {
        Config config = Config.empty();
        String unset = config.getMasterUrl();
        String which = Text.quoted(files.stream().map(File::getPath).collect(Collectors.joining(File.pathSeparator)));
        var users = new HashMap<String, User>();
        try {
            var parsed = new ArrayList<io.fabric8.kubernetes.api.model.Config>();
            for (File file : files) {
                parsed.add(KubeConfigUtils.parseConfig(file));
                takeUsers(parsed.getLast().getUsers(), file.toPath().toAbsolutePath(), users);
            }
            KubeConfigUtils.merge(config, null, parsed.toArray(io.fabric8.kubernetes.api.model.Config[]::new));
        } catch (RuntimeException e) {
            // Neither the cause nor its message is kept: a parser quotes the lines around the fault, keys and all.
            throw new MikanException(
                    Kind.INVALID, "The kubeconfig " + which + " cannot be read. Check it with: kubectl config view");
        }
        if (config.getCurrentContext() == null || Objects.equals(config.getMasterUrl(), unset)) {
            throw new MikanException(
                    Kind.INVALID,
                    "The kubeconfig " + which
                            + " has no current context with a cluster. Choose one with: kubectl config use-context NAME");
        }
        config.setMasterUrl(config.getMasterUrl().replaceFirst("/?$", "/"));
        useProxy(config);
        Optional.ofNullable(users.get(config.getCurrentContext().getContext().getUser()))
                .ifPresent(user -> signIn(config, user, environment));
        keyAlgorithm(config).ifPresent(config::setClientKeyAlgo);
        return config;
    }

    /** The ways of signing in that mikan does not leave to fabric8, and the kubeconfig that names them. */
    private record User(
            Path file, @Nullable String tokenFile, @Nullable ExecConfig exec) {}

    private static void takeUsers(@Nullable List<NamedAuthInfo> listed, Path file, Map<String, User> users) {
        for (NamedAuthInfo named : Objects.requireNonNullElse(listed, List.<NamedAuthInfo>of())) {
            if (named.getUser() != null) {
                users.putIfAbsent(
                        named.getName(),
                        new User(
                                file,
                                named.getUser().getTokenFile(),
                                named.getUser().getExec()));
                named.getUser().setExec(null);
            }
        }
    }

    private static void signIn(Config config, User user, Map<String, String> environment) {
        if (user.tokenFile() != null && !user.tokenFile().isEmpty()) {
            Path file = user.file().resolveSibling(user.tokenFile());
            if (!read(file).isEmpty()) {
                config.setOauthTokenProvider(() -> read(file));
            } else if (config.getAutoOAuthToken() == null) {
                throw new MikanException(
                        Kind.INVALID,
                        "The kubeconfig's tokenFile " + Text.quoted(file.toString())
                                + " is missing or empty. Correct it.");
            }
        } else if (user.exec() != null) {
            new CredentialPlugin(user.exec(), user.file(), environment).signIn(config);
        }
    }

    /** fabric8 picks the proxy by the server's scheme, and files it under the proxy's own. */
    private static void useProxy(Config config) {
        String proxy = config.getHttpProxy() == null ? config.getHttpsProxy() : config.getHttpProxy();
        if (proxy != null && (!proxy.startsWith("http://") || proxy.contains("@"))) {
            throw new MikanException(
                    Kind.UNSUPPORTED,
                    "The kubeconfig's proxy-url must start with http:// and hold no password. Name such a proxy, or take the field out.");
        }
        config.setHttpsProxy(proxy);
    }

    /** From the client's certificate. fabric8 goes by the key's first line, and takes every PKCS #8 key for RSA. */
    private static Optional<String> keyAlgorithm(Config config) {
        if (config.getClientCertData() == null && config.getClientCertFile() == null) {
            return Optional.empty();
        }
        try (InputStream pem =
                CertUtils.getInputStreamFromDataOrFile(config.getClientCertData(), config.getClientCertFile())) {
            return Optional.of(CertificateFactory.getInstance("X.509")
                    .generateCertificate(pem)
                    .getPublicKey()
                    .getAlgorithm());
        } catch (IOException | CertificateException e) {
            throw new MikanException(
                    Kind.INVALID,
                    "The kubeconfig's client certificate cannot be read: " + Text.clause(e) + ". Renew it.");
        }
    }

    private static Config inCluster(String host, String port, Path account) {
        Config config = Config.empty();
        config.setMasterUrl("https://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port + "/");
        config.setCaCertFile(account.resolve("ca.crt").toString());
        config.setNamespace(read(account.resolve("namespace")));
        // Read for each request, because the kubelet rotates it.
        config.setOauthTokenProvider(() -> read(account.resolve("token")));
        return config;
    }

    private static String read(Path file) {
        return PrivateFiles.read(file)
                .map(bytes -> new String(bytes, UTF_8).strip())
                .orElse("");
    }
}
