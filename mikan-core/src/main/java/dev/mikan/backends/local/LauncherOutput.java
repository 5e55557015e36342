package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Output;
import dev.mikan.spi.ShellConnector;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Reads what bubblewrap and launcher.sh say. Commands can write there too, so lines and their number are bounded. */
final class LauncherOutput implements ShellConnector.Receiver {
    private static final int MAX_LINE_BYTES = 1000;
    private static final int MAX_LINES = 100;

    private final CompletableFuture<List<String>> ready = new CompletableFuture<>();
    private final Map<String, CompletableFuture<Void>> expected = new ConcurrentHashMap<>();
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final List<String> said = new ArrayList<>();

    /** Gives the lines before "ready". If the sandbox ends first, they are the message of the failure. */
    CompletableFuture<List<String>> ready() {
        return ready;
    }

    /** Completes when this line comes. Cancel it to stop waiting. */
    CompletableFuture<Void> expect(String text) {
        var answer = new CompletableFuture<Void>();
        expected.put(text, answer);
        var unused = answer.whenComplete((done, failure) -> expected.remove(text));
        return answer;
    }

    @Override
    public synchronized void onBytes(Output stream, byte[] bytes, int offset, int length) {
        for (int at = offset; at < offset + length; at++) {
            if (bytes[at] == '\n') {
                onLine(line.toString(UTF_8));
                line.reset();
            } else if (line.size() < MAX_LINE_BYTES) {
                line.write(bytes[at]);
            }
        }
    }

    private void onLine(String text) {
        if (ready.isDone()) {
            Optional.ofNullable(expected.get(text)).ifPresent(answer -> answer.complete(null));
        } else if (text.equals("ready")) {
            ready.complete(List.copyOf(said));
        } else if (said.size() < MAX_LINES) {
            said.add(text);
        }
    }

    @Override
    public synchronized void onClosed(String reason) {
        ready.completeExceptionally(new IOException((String.join(" ", said) + " " + line.toString(UTF_8)).strip()));
        expected.values().forEach(answer -> answer.completeExceptionally(Jail.gone()));
    }
}
