package dev.mikan.backends.kubernetes;

import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.internal.util.Text;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import io.fabric8.kubernetes.client.utils.Utils;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** The API of one namespace, whose failures come out as {@link MikanException} with the cluster's own reason. */
final class Cluster implements AutoCloseable {
    private static final int REQUEST_MILLIS = 30_000;
    private static final long MIN_PAUSE_MILLIS = 40;
    private static final long MAX_PAUSE_MILLIS = 1000;

    private final KubernetesClient client;
    private final String namespace;

    private Cluster(KubernetesClient client, String namespace) {
        this.client = client;
        this.namespace = namespace;
    }

    /** Signs in, and checks that pods can be listed. */
    static Cluster connect(Config config, Optional<String> chosenNamespace) {
        String namespace = chosenNamespace
                .or(() -> Optional.ofNullable(config.getNamespace()).filter(name -> !name.isEmpty()))
                .orElse("default");
        config.setNamespace(namespace);
        config.setRequestTimeout(REQUEST_MILLIS);
        // The default of ten tries keeps a caller waiting for a cluster that is down.
        config.setRequestRetryBackoffLimit(2);
        // Over HTTP/2 the server hangs up on an expired token, so the client would never see the 401 and renew it.
        config.setHttp2Disable(true);
        config.setUserAgent("mikan");
        Cluster cluster;
        try {
            cluster = new Cluster(
                    new KubernetesClientBuilder()
                            .withConfig(config)
                            .withHttpClientFactory(new JdkHttpClientFactory())
                            .build(),
                    namespace);
        } catch (KubernetesClientException | IllegalArgumentException e) {
            throw new MikanException(
                    Kind.INVALID,
                    "The cluster's address, certificate or key cannot be used: " + rootReason(e)
                            + ". Check the kubeconfig.");
        }
        try {
            cluster.call(
                    "list pods",
                    () -> cluster.pods()
                            .list(new ListOptionsBuilder().withLimit(1L).build()));
            return cluster;
        } catch (MikanException e) {
            cluster.close();
            throw e;
        }
    }

    /** Use it only inside {@link #call}. */
    KubernetesClient client() {
        return client;
    }

    NonNamespaceOperation<Pod, PodList, PodResource> pods() {
        return client.pods().inNamespace(namespace);
    }

    String namespace() {
        return namespace;
    }

    Optional<Pod> pod(String name) {
        return call(
                "read the pod " + name,
                () -> Optional.ofNullable(pods().withName(name).get()));
    }

    /** Makes requests. {@code action} follows "Could not", such as "create the pod x". */
    <T> T call(String action, Supplier<T> requests) {
        try {
            return requests.get();
        } catch (KubernetesClientException e) {
            throw failure(action, e);
        }
    }

    MikanException failure(String action, KubernetesClientException e) {
        Status status = e.getStatus();
        if (Utils.isNotNullOrEmpty(client.getConfiguration().getTlsServerName())
                && rootReason(e).matches("(?s)No (subject alternative|name matching).*")) {
            return new MikanException(
                    Kind.UNSUPPORTED,
                    "Could not " + action + ": the certificate is not for " + client.getMasterUrl()
                            + ", and mikan cannot use the kubeconfig's"
                            + " tls-server-name. Put a name from the certificate in its server field.",
                    e);
        }
        if (status == null || status.getMessage() == null) {
            return e.getCode() > 0
                    ? failure(action, e.getCode(), "status " + e.getCode())
                    : new MikanException(
                            Kind.UNAVAILABLE,
                            "Could not " + action + " at " + client.getMasterUrl() + ": " + rootReason(e)
                                    + ". Check that the cluster is up, and the kubeconfig.",
                            e);
        }
        return failure(action, e.getCode(), status.getMessage());
    }

    MikanException failure(String action, int code, String reason) {
        String what = "Could not " + action + ": " + sentence(reason) + " ";
        if (reason.contains("exceeded quota")) {
            return new MikanException(
                    Kind.BUSY, what + "Stop or purge some sandboxes, or raise the namespace's quota.");
        }
        if (reason.contains("failed quota")) {
            return new MikanException(Kind.INVALID, what + "Set sandbox.cpus and sandbox.memory.");
        }
        if (reason.contains("violates PodSecurity")) {
            return new MikanException(Kind.DENIED, what + "Set sandbox.image.user to a numeric user other than root.");
        }
        return switch (code) {
            case 401 -> new MikanException(Kind.DENIED, what + "Renew the credentials in the kubeconfig.");
            case 403 ->
                new MikanException(
                        Kind.DENIED,
                        what
                                + (reason.contains(" cannot ")
                                        ? "Grant it, as the Role in deploy/kubernetes does."
                                        : "Change the settings to fit the namespace's rules."));
            case 400, 404, 422 ->
                new MikanException(Kind.INVALID, what + "Check the settings under sandbox.kubernetes.");
            case 409, 429 -> new MikanException(Kind.BUSY, what + "Try again.");
            default -> new MikanException(Kind.UNAVAILABLE, what + "Check the cluster.");
        };
    }

    /**
     * The cluster's message as one line with a full stop. A long one loses its middle, because the cause comes last.
     */
    static String sentence(String reason) {
        int half = 300;
        String line = reason.length() <= half
                ? Text.line(reason)
                : reason.length() <= 2 * half
                        ? Text.line(reason.substring(0, half) + "|").replaceFirst("\\|$", "")
                                + Text.line("|" + reason.substring(half)).substring(1)
                        : Text.line(reason.substring(0, half)) + " ... "
                                + Text.line(reason.substring(reason.length() - half));
        return line.replaceFirst("\\.*$", ".");
    }

    static String rootReason(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null && !(root instanceof ConnectException)) {
            root = root.getCause();
        }
        return root instanceof ConnectException && root.getMessage() == null
                ? "no connection could be made"
                : Text.reason(root);
    }

    /** Polls, with growing pauses, until the result is present. Returns nothing after the timeout. */
    static <T> Optional<T> poll(Duration timeout, Supplier<Optional<T>> question) {
        long start = System.nanoTime();
        while (true) {
            Optional<T> answer = question.get();
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (answer.isPresent() || waited.compareTo(timeout) >= 0) {
                return answer;
            }
            try {
                Thread.sleep(Math.clamp(waited.toMillis() / 10, MIN_PAUSE_MILLIS, MAX_PAUSE_MILLIS));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new MikanException(Kind.UNAVAILABLE, "The wait for the cluster was interrupted. Try again.", e);
            }
        }
    }

    /** Whether the condition came to hold in time. */
    static boolean await(Duration timeout, BooleanSupplier condition) {
        return poll(timeout, () -> condition.getAsBoolean() ? Optional.of(true) : Optional.empty())
                .isPresent();
    }

    @Override
    public void close() {
        client.close();
    }
}
