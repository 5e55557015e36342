package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import java.io.IOException;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Choosing a job's shell, and waiting for its output. */
class JobRoutesTest extends OnHost {
    @Test
    void aJobRunsInShUnlessItNamesAShellAndItsBytesAreExact() {
        String command = "printf '%s\\033[m\\r' $0";
        api.post(chat + "/jobs", Map.of("id", "plain", "command", command)).is(201);
        api.post(chat + "/jobs", Map.of("id", "chosen", "command", command, "shell", "auto"))
                .is(201);

        assertThat(api.get(chat + "/jobs/plain/output?wait=60").text()).isEqualTo("sh\u001b[m\r");
        assertThat(api.get(chat + "/jobs/chosen/output?wait=60").text()).isEqualTo("bash\u001b[m\r");
        api.post(chat + "/jobs", Map.of("command", "true", "shell", "sh; true")).problem(400, "invalid");
    }

    @Test
    void aWaitEndsWithNewOutputWithTheJobOrWhenItsTimeIsUp() {
        String output = chat + "/jobs/steps/output";
        api.post(
                        chat + "/jobs",
                        Map.of(
                                "id",
                                "steps",
                                "command",
                                "until [ -e step ]; do sleep 0.02; done; echo one; exec sleep 300"))
                .is(201);

        assertThat(summary(api.get(output + "?wait=0"))).isEqualTo("running 0 ");
        assertThat(summary(api.get(output + "?wait=0.1"))).isEqualTo("running 0 ");
        CompletableFuture<Reply> first = startWaiting(api, output + "?wait=120");
        api.run(chat, "touch step");
        assertThat(summary(first.join())).isEqualTo("running 4 one\n");

        CompletableFuture<Reply> last = startWaiting(api, output + "?offset=4&wait=120");
        api.delete(chat + "/jobs/steps").is(200);
        assertThat(summary(last.join())).isEqualTo("killed 4 ");

        assertThat(api.get(output + "?wait=soon").problem(400, "invalid")).contains("number of seconds");
        api.get(output + "?wait=-1").problem(400, "invalid");
        api.get(chat + "/jobs/other/output?wait=120").problem(404, "not_found");
    }

    @Test
    void aWaitEndsWhenItsClientHangsUpOrItsTokenIsRevoked() throws IOException {
        String output = chat + "/jobs/quiet/output?wait=600";
        api.post(chat + "/jobs", Map.of("id", "quiet", "command", "sleep 300")).is(201);
        eventually(() -> inFlight() == 0);
        Socket client = api.raw("GET", output, 0, "");
        try (client) {
            eventually(() -> inFlight() == 1);
        }
        eventually(() -> inFlight() == 0);

        CompletableFuture<Reply> revoked =
                startWaiting(api.as(api.post(chat + "/tokens", "").field("token")), output);
        api.delete(chat + "/tokens").is(204);

        revoked.join().problem(401, "unauthorized");
        assertThat(api.delete(chat + "/jobs/quiet").field("state")).isEqualTo("killed");
    }

    private CompletableFuture<Reply> startWaiting(Api client, String path) {
        eventually(() -> inFlight() == 0);
        CompletableFuture<Reply> reply = client.later("GET", path, "");
        eventually(() -> inFlight() == 1);
        return reply;
    }

    private static String summary(Reply reply) {
        return reply.is(200).header("Mikan-Job-State") + " " + reply.header("Mikan-Next-Offset") + " " + reply.text();
    }
}
