package dev.mikan.app.http;

import static dev.mikan.app.http.TestServer.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.app.http.Api.Reply;
import java.io.IOException;
import java.net.Socket;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoutesTest extends OnHost {
    @ParameterizedTest
    @ValueSource(strings = {"群组 一", "room:1", "100%", "%41", "a;b=c", "..;", "a+b", "a\\b", "a?b#c", "🍊", " ", "..."})
    void anyValidIdSurvivesTheUrl(String id) {
        assertThat(api.get(Api.conversation(id)).is(200).field("id")).isEqualTo(id);
    }

    @Test
    void unprintableCharactersInANameAreEscapedInJsonAndInWhatAModelReads() {
        String name = "a" + Character.toString(0x202e) + "b\u2028c";
        String escaped = "a\\u202eb\\u2028c";
        var write = Map.<String, Object>of("name", "write", "arguments", Map.of("path", name, "content", "x"));

        assertThat(api.get(Api.conversation(name)).text()).contains(escaped);
        assertThat(api.get(Api.conversation(name)).field("id")).isEqualTo(name);
        assertThat(api.get(chat + "/files?path=no-" + Api.encode(name)).problem(404, "not_found"))
                .contains(escaped);
        assertThat(api.post(chat + "/mcp", McpRouteTest.request("tools/call", write))
                        .json()
                        .at("/result/content/0/text")
                        .asString())
                .isEqualTo("Wrote 1 bytes to " + escaped + ".");
    }

    @Test
    void aChatReplyShowsAFilesUnprintableCharactersEscaped() {
        server.sandboxes.vaults().shared("odd").putFile("a" + Character.toString(0x202e) + "b", new byte[1]);

        assertThat(api.post(chat + "/chat", Map.of("text", "/login copy odd", "private", true, "admin", true))
                        .field("reply"))
                .contains("a\\u202eb");
    }

    @Test
    void aFilterThatTheListingLacksIsRefusedButAProbeMayAddAQuery() {
        api.get("/v1/conversations?state=running").problem(400, "invalid");
        api.get("/health?probe=1").is(200);
    }

    @Test
    void reservedCharactersMayStandBareInAnId() {
        assertThat(api.get("/v1/conversations/a;jsessionid=1+:@,").field("id")).isEqualTo("a;jsessionid=1+:@,");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a%2Fb", "%2E%2E", "a%0Ab", "%FF", "%C0%AF", "%00", ""})
    void anIdThatIsInvalidOrNotUtf8IsRefused(String encoded) {
        api.post("/v1/conversations/" + encoded + "/exec", Map.of("command", "true"))
                .problem(400, "invalid");
    }

    @Test
    void aFileIsWrittenListedReadAndDeletedUnderAnyName() {
        String name = "-a b+c&d=e%\n橘";
        String file = chat + "/files?path=" + Api.encode("new/dir/" + name);
        byte[] bytes = {0, -1, '\r', '\n', 'x'};

        api.put(file, bytes).is(204);

        assertThat(api.get(file).is(200).response().body()).isEqualTo(bytes);
        var entry = api.get(chat + "/dir?path=new/dir").is(200).json().get(0);
        assertThat(entry.get("name").asString()).isEqualTo(name);
        assertThat(entry.get("size").asInt()).isEqualTo(5);
        api.delete(file).is(204);
        api.get(file).problem(404, "not_found");
    }

    @Test
    void anEditReplacesOneMatchOrAllAndKeepsTheLineEnds() {
        String file = chat + "/files?path=edited";
        api.put(file, "a\r\nb b\r\n").is(204);

        assertThat(edit("a", "a\nnew", false).is(200).text()).isEqualTo("{\"replaced\":1}");
        assertThat(edit("b", "c", false).problem(409, "conflict")).contains("2 times", "replaceAll");
        assertThat(edit("b", "", true).is(200).text()).isEqualTo("{\"replaced\":2}");
        assertThat(edit("b", "c", true).problem(409, "conflict")).contains("0 times");
        edit("", "c", true).problem(400, "invalid");
        api.post(chat + "/edit", Map.of("path", "edited", "oldText", "a")).problem(400, "invalid");
        api.post(chat + "/edit", Map.of("path", "none", "oldText", "a", "newText", ""))
                .problem(404, "not_found");

        assertThat(api.get(file).text()).isEqualTo("a\r\nnew\r\n \r\n");
    }

    private Reply edit(String oldText, String newText, boolean all) {
        return api.post(
                chat + "/edit", Map.of("path", "edited", "oldText", oldText, "newText", newText, "replaceAll", all));
    }

    @Test
    void aTreeIsDeletedOnlyWhenThatIsAskedFor() {
        api.put(chat + "/files?path=tree/a/b", "x").is(204);

        api.delete(chat + "/files?path=tree").problem(409, "conflict");
        api.delete(chat + "/files?path=tree&recursive=false").problem(409, "conflict");
        api.delete(chat + "/files?path=tree&recursive=maybe").problem(400, "invalid");
        api.delete(chat + "/files?path=tree&recursive=true").is(204);

        api.get(chat + "/dir?path=tree").problem(404, "not_found");
    }

    @Test
    void anUploadThatIsCutOffLeavesTheOldFileWhole() throws IOException {
        api.put(chat + "/files?path=cut/file", "old").is(204);

        try (Socket client = api.raw("PUT", chat + "/files?path=cut/file", 1_000_000, "x".repeat(500_000))) {
            eventually(() -> api.get(chat + "/dir?path=cut").json().size() == 2);
        }

        eventually(() -> api.get(chat + "/dir?path=cut").json().size() == 1);
        assertThat(api.get(chat + "/files?path=cut/file").text()).isEqualTo("old");
    }

    @Test
    void aJobIsFollowedFromAnOffsetAndKilled() {
        String job = chat + "/jobs/build";
        api.post(chat + "/jobs", Map.of("id", "build", "command", "echo $A two; sleep 300", "env", Map.of("A", "one")))
                .is(201);

        eventually(() -> api.get(job + "/output").text().equals("one two\n"));
        assertThat(api.get(job + "/output?offset=4").text()).isEqualTo("two\n");
        assertThat(api.get(job + "/output?offset=8").is(200).text()).isEmpty();
        api.get(job + "/output?offset=-1").problem(400, "invalid");
        assertThat(api.get(job).field("state")).isEqualTo("running");
        assertThat(api.delete(job).field("state")).isEqualTo("killed");
        assertThat(api.get(chat + "/jobs").json().findValuesAsString("id")).containsExactly("build");
        api.get(chat + "/jobs/other/output").problem(404, "not_found");
    }

    @Test
    void theVaultListsNamesAndNeverValues() {
        api.put(chat + "/vault/env/GH_TOKEN", "hunter2secret").is(204);
        api.put(chat + "/vault/files?name=key&target=~/.ssh/id", "hunter2secret")
                .is(204);

        assertThat(api.get(chat + "/vault").text())
                .isEqualTo(
                        "{\"env\":[\"GH_TOKEN\"],\"files\":[{\"name\":\"key\",\"target\":\"~/.ssh/id\"}],\"hosts\":{}}");
        api.get(chat + "/vault/env/GH_TOKEN").problem(405, "method_not_allowed");
        api.put(chat + "/vault/env/BYTES", new byte[] {-1}).problem(400, "invalid");
        api.put(chat + "/vault/files?name=../x", "").problem(400, "invalid");
        api.delete(chat + "/vault/env/GH_TOKEN").is(204);
        api.delete(chat + "/vault/env/GH_TOKEN").problem(404, "not_found");
    }

    @Test
    void chatSaysWhetherItHandledTheLineAndTrustsNobodyByDefault() {
        assertThat(api.post(chat + "/chat", Map.of("text", "hello")).text())
                .isEqualTo("{\"handled\":false,\"reply\":null}");

        server.sandboxes.vaults().createShared("team");
        api.post(chat + "/chat", Map.of("text", "/login shared delete team", "private", true))
                .is(200);
        api.post(chat + "/chat", Map.of("text", "/login shared delete team", "admin", true))
                .is(200);
        assertThat(server.sandboxes.vaults().sharedNames()).containsExactly("team");
        api.post(chat + "/chat", Map.of("text", "/login shared delete team", "private", true, "admin", true))
                .is(200);
        assertThat(server.sandboxes.vaults().sharedNames()).isEmpty();
    }

    @Test
    void whatTheModeLacksIsRefusedByName() {
        assertThat(api.put(chat + "/limits", Map.of("memory", "1g")).problem(501, "unsupported"))
                .contains("image:");
    }

    @Test
    void wrongPathsMethodsAndQueriesAreProblems() {
        api.get("/v2").problem(404, "no_such_route");
        Reply wrongMethod = api.post(chat + "/files", "");
        wrongMethod.problem(405, "method_not_allowed");
        assertThat(wrongMethod.header("Allow")).isEqualTo("DELETE, GET, PUT");
        assertThat(api.get(chat + "/files").problem(400, "invalid")).contains("?path=");
        assertThat(api.get(chat + "/dir?pth=x").problem(400, "invalid")).contains("'pth'");
        api.get(chat + "/files?path=a&path=b").problem(400, "invalid");
        api.with("X-Filler", "x".repeat(33 << 10)).get("/health").problem(431, "too_large");
    }

    @Test
    void metricsCountCommandsAndTakeNoLabelFromACaller() {
        api.run(Api.conversation("confidential"), "true");
        api.send("CONFIDENTIAL", "/confidential", "").is(404);

        eventually(() -> api.get("/metrics").text().contains("route=\"none\""));
        assertThat(api.get("/metrics").text())
                .containsPattern("mikan_command_duration_seconds_count\\{outcome=\"exited\"} [1-9]")
                .containsPattern("mikan_sandboxes\\{state=\"running\"} [1-9]")
                .contains("route=\"POST /v1/conversations/{id}/exec\",status=\"200\"", "mikan_engine_up 1")
                .doesNotContainIgnoringCase("confidential");
    }
}
