package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The definitions keep to what OpenAI's, Anthropic's and Gemini's function calling have in common. */
class SchemasTest extends ToolsFixture {
    /** The limit of Azure's OpenAI service, which is the lowest. */
    static final int MAX_DESCRIPTION = 1024;

    @Test
    void everySchemaIsAFlatObjectOfPlainValues() {
        List<ToolDefinition> tools = AgentTools.of(sandbox).withoutPictures().definitions();

        assertThat(tools)
                .extracting(ToolDefinition::name)
                .containsExactly("bash", "read", "write", "edit", "job", "sandbox", "terminal", "preview");
        assertThat(tools).allSatisfy(tool -> {
            JsonNode schema = JsonMapper.shared().readTree(tool.inputSchemaJson());
            assertThat(tool.description()).hasSizeBetween(1, MAX_DESCRIPTION);
            assertThat(schema.propertyNames()).isSubsetOf("type", "properties", "required");
            assertThat(schema.get("type").asString()).isEqualTo("object");
            assertThat(schema.path("required").valueStream().map(JsonNode::asString))
                    .isSubsetOf(tool.parameters());
            assertThat(tool.parameters()).isNotEmpty().allMatch(name -> name.matches("[a-zA-Z]{1,64}"));
            assertThat(schema.get("properties").values()).allSatisfy(SchemasTest::isPlain);
        });
    }

    private static void isPlain(JsonNode property) {
        if (property.get("type").asString().equals("array")) {
            // Gemini and OpenAI refuse an array that does not give its items' type.
            assertThat(property.propertyNames()).containsExactlyInAnyOrder("type", "description", "items");
            assertThat(property.get("items")).hasToString("{\"type\":\"string\"}");
            return;
        }
        assertThat(property.propertyNames()).contains("description").isSubsetOf("type", "description", "enum");
        assertThat(property.get("type").asString())
                .isIn(property.has("enum") ? List.of("string") : List.of("string", "number", "integer", "boolean"));
    }
}
