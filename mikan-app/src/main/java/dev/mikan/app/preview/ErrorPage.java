package dev.mikan.app.preview;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Locale;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Response;

/** The plain pages that stand in for a preview. Anyone with the link reads them, so they say nothing of the sandbox. */
enum ErrorPage {
    UNKNOWN(404, "There is no such preview. The link is mistyped, has expired or was deleted. Ask for a new one."),
    DENIED(403, "This preview is no longer allowed. Ask the operator for a new link."),
    UNSUPPORTED(405, "A preview is no proxy for other hosts. Use a method other than CONNECT."),
    BUSY(429, "This preview has too many open requests. Close some of its pages, and try again."),
    NOT_LISTENING(
            502,
            "Nothing is listening on this preview's port. The server has not started, or its sandbox is stopped."
                    + " Start the server, and reload this page."),
    BAD_RESPONSE(
            502,
            "The server in the sandbox gave no valid HTTP response. It must speak plain HTTP/1, with at most 32 KiB of"
                    + " headers. Check its output."),
    UNAVAILABLE(503, "The sandbox cannot be reached now. Try again, or ask the operator to read mikan's log.");

    private final int status;
    private final String text;

    ErrorPage(int status, String text) {
        this.status = status;
        this.text = text;
    }

    /** The name in the metrics. */
    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    void send(Response response) throws IOException {
        response.reset();
        response.setStatus(status);
        ResponseHeaders.addProtection(response.getHeaders());
        response.getHeaders()
                .put("Content-Type", "text/plain; charset=utf-8")
                .put("Cache-Control", "no-store")
                .put("X-Content-Type-Options", "nosniff");
        if (this == BUSY) {
            response.getHeaders().put("Retry-After", "1");
        }
        Content.Sink.write(response, true, UTF_8.encode(text + "\n"));
    }
}
