package dev.mikan.backends.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Output;
import dev.mikan.internal.guest.GuestSystem;
import dev.mikan.internal.guest.shell.ResumeScript;
import dev.mikan.spi.ShellConnector;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.WebSocketHandshakeException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Opens shells in one pod, through the exec API. A shell's URL says {@code sh} and nothing more. */
final class PodShells implements ShellConnector {
    private static final long CONNECT_SECONDS = 30;

    /** How long the kubelet may take to report a container's end. A loss must be told promptly, so it is short. */
    private static final Duration REPORT = Duration.ofMillis(1200);

    /** The same, once the container is known to have ended. */
    private static final Duration LATE_REPORT = Duration.ofSeconds(15);

    private static final Duration SILENCE_LIMIT = Duration.ofMinutes(1);

    private final Cluster cluster;
    private final Supplier<String> pod;

    PodShells(Cluster cluster, Supplier<String> pod) {
        this.cluster = cluster;
        this.pod = pod;
    }

    @Override
    public Channel open(Receiver receiver) throws IOException {
        return GuestSystem.prepare(exec(receiver, "sh"));
    }

    /** Starts a program. Its arguments go into the URL, which the cluster logs, so they must hold nothing of a user's. */
    Channel exec(Receiver receiver, String... command) throws IOException {
        var query = new StringBuilder("container=" + PodTemplate.CONTAINER);
        for (String argument : command) {
            query.append("&command=").append(URLEncoder.encode(argument, UTF_8));
        }
        URI uri = URI.create(cluster.client().getConfiguration().getMasterUrl().replaceFirst("/$", "")
                + "/api/v1/namespaces/" + cluster.namespace() + "/pods/" + pod.get() + "/exec?" + query
                + "&stdin=true&stdout=true&stderr=true");
        var stream = new PodExecChannel(receiver, this::message);
        try {
            cluster.client()
                    .getHttpClient()
                    .newWebSocketBuilder()
                    .subprotocol(PodExecChannel.PROTOCOL)
                    .uri(uri)
                    .connectTimeout(CONNECT_SECONDS, TimeUnit.SECONDS)
                    .buildAsync(stream)
                    .thenAccept(stream::onOpen)
                    .join();
            return stream;
        } catch (CompletionException | KubernetesClientException | IllegalStateException e) {
            for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                if (cause instanceof WebSocketHandshakeException refusal) {
                    int code = refusal.getResponse().statusCode();
                    String reason = refusal.getResponse().body() instanceof String body && !body.isBlank()
                            ? message(body)
                            : "status " + code;
                    if (code == 401 || code == 403) {
                        throw cluster.failure("open a shell in the pod " + pod.get(), code, reason);
                    }
                    throw new IOException(reason, e);
                }
            }
            throw new IOException(Cluster.rootReason(e), e);
        }
    }

    /** The message in a Status document, or the text itself if it is none. */
    private String message(String text) {
        try {
            return Objects.requireNonNullElse(
                    cluster.client()
                            .getKubernetesSerialization()
                            .unmarshal(text, Status.class)
                            .getMessage(),
                    "the shell ended");
        } catch (RuntimeException e) {
            return text;
        }
    }

    @Override
    public boolean hasOwnCgroup() {
        return true;
    }

    @Override
    public Optional<Duration> silenceLimit() {
        return Optional.of(SILENCE_LIMIT);
    }

    @Override
    public Optional<Resumer> resumer() {
        return Optional.of(sessionToKill -> ResumeScript.runInNewShell(this, sessionToKill));
    }

    /** On cgroup v2, the kubelet has the kernel kill the whole container when any process of it runs out of memory. */
    @Override
    public Outcome explainLoss(String reason) {
        try {
            return Cluster.poll(REPORT, this::fate)
                    .or(() -> refusesPrograms() ? Cluster.poll(LATE_REPORT, this::fate) : Optional.empty())
                    .orElseGet(() -> new Outcome.Lost(reason));
        } catch (MikanException e) {
            return new Outcome.Lost(reason);
        }
    }

    /** The runtime knows of a container's end before the kubelet does. */
    private boolean refusesPrograms() {
        var refused = new CompletableFuture<Boolean>();
        Receiver answer = new Receiver() {
            @Override
            public void onBytes(Output stream, byte[] bytes, int offset, int length) {
                if (stream == Output.STDOUT) {
                    refused.complete(false);
                }
            }

            @Override
            public void onClosed(String reason) {
                refused.complete(true);
            }
        };
        try {
            Channel probe = exec(answer, "sh", "-c", "echo");
            boolean result = refused.completeOnTimeout(false, REPORT.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
            probe.close();
            return result;
        } catch (IOException e) {
            return true;
        }
    }

    private Optional<Outcome> fate() {
        Optional<Pod> found = cluster.pod(pod.get()).filter(present -> !Pods.deleting(present));
        if (found.isEmpty()) {
            return Optional.of(new Outcome.Lost("the pod was deleted"));
        }
        return found.flatMap(Pods::termination)
                .map(end -> "OOMKilled".equals(end.getReason())
                        ? new Outcome.OutOfMemory()
                        : new Outcome.Lost("the pod's container ended with status " + end.getExitCode()));
    }
}
