package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.mikan.app.wire.WireJson;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The API's description, as the judge of real replies. */
final class OpenApiFile {
    static final JsonNode ROOT = WireJson.MAPPER.readTree(ApiServer.class.getResourceAsStream("openapi.json"));

    private static final SchemaRegistry REGISTRY =
            SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12);
    private static final Map<JsonNode, Schema> SCHEMAS = new ConcurrentHashMap<>();
    private static final Map<String, String> EVENTS = Map.of(
            "stdout",
            "OutputEvent",
            "stderr",
            "OutputEvent",
            "change",
            "ChangeEvent",
            "end",
            "EndEvent",
            "error",
            "Problem",
            "message",
            "JsonRpc");

    private OpenApiFile() {}

    /** Each operation by a name such as {@code GET /health}. */
    static Map<String, JsonNode> operations() {
        var operations = new TreeMap<String, JsonNode>();
        ROOT.get("paths")
                .forEachEntry((path, item) -> item.forEachEntry((method, operation) -> {
                    if (!method.equals("parameters")) {
                        operations.put(method.toUpperCase(Locale.ROOT) + " " + path, operation);
                    }
                }));
        return operations;
    }

    static Optional<String> operationOf(Api.Reply reply) {
        String line = reply.response().request().method() + " "
                + reply.response().uri().getRawPath();
        return operations().keySet().stream()
                .filter(name -> line.matches(name.replaceAll("\\{\\w+}", "[^/]*")))
                .findFirst();
    }

    static JsonNode resolved(JsonNode node) {
        return node.has("$ref") ? ROOT.requiredAt(node.get("$ref").asString().substring(1)) : node;
    }

    static void check(Api.Reply reply) {
        JsonNode described = operationOf(reply)
                .map(name -> operations().get(name).get("responses").get(String.valueOf(reply.status())))
                .orElseGet(() -> {
                    assertThat(reply.status()).as("an undescribed status").isGreaterThanOrEqualTo(400);
                    return ROOT.at("/components/responses/Problem");
                });
        if (!described.has("content")) {
            assertThat(reply.text()).isEmpty();
            return;
        }
        String type = reply.header("Content-Type").replaceFirst(";.*", "");
        JsonNode content = described.get("content").required(type);
        if (type.endsWith("json")) {
            check(content.get("schema"), reply.json());
        } else if (type.equals("text/event-stream")) {
            reply.events()
                    .forEach(event -> check(ROOT.at("/components/schemas/" + EVENTS.get(event.name())), event.data()));
        }
    }

    static void check(JsonNode schema, JsonNode value) {
        Schema compiled = SCHEMAS.computeIfAbsent(schema, unused -> {
            ObjectNode whole = (ObjectNode) schema.deepCopy();
            return REGISTRY.getSchema(whole.set("$defs", ROOT.at("/components/schemas"))
                    .toString()
                    .replace("#/components/schemas/", "#/$defs/"));
        });
        assertThat(compiled.validate(value)).isEmpty();
    }
}
