package dev.mikan.app.http;

import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

/**
 * One method on one path.
 *
 * @param path a template in which {@code {name}} stands for one segment
 * @param pattern matches a raw path, with a named group for each variable. Jetty's URI templates do not match an
 *     empty segment, so an empty id would get a 404 in place of its own error.
 * @param query the names of its query parameters
 * @param lists those of them that may be given several times
 */
record Route(
        String method,
        String path,
        Pattern pattern,
        List<String> query,
        List<String> lists,
        Access access,
        Handler handler) {
    private static final String CONVERSATION = "/v1/conversations/{id}";

    /** Who may call it. */
    enum Access {
        ANYONE,
        /** The operator, and whoever holds a token for the conversation in the path. */
        CONVERSATION,
        OPERATOR
    }

    /** Sends the reply, or throws. */
    @FunctionalInterface
    interface Handler {
        void handle(Exchange exchange) throws IOException;
    }

    /**
     * Whether it gets in when the conversation is at its request limit. The operator must be able to stop a
     * conversation, and an MCP request may be a cancellation.
     */
    boolean hasPriority() {
        return access == Access.OPERATOR || path.endsWith("/mcp");
    }

    /**
     * Reads a line such as {@code PUT C/vault/files?name&target}, where {@code C} is a conversation's path. A parameter
     * that may be given several times is written {@code name[]}.
     */
    static Route of(String line, Access access, Handler handler) {
        List<String> parts = List.of(line.replace(" C", " " + CONVERSATION).split("[ ?&]", -1));
        String regex = parts.get(1).replace(".", "\\.").replace("{", "(?<").replace("}", ">[^/]*)");
        List<String> written = parts.subList(2, parts.size());
        List<String> query =
                written.stream().map(name -> name.replace("[]", "")).toList();
        List<String> lists =
                query.stream().filter(name -> !written.contains(name)).toList();
        return new Route(parts.get(0), parts.get(1), Pattern.compile(regex), query, lists, access, handler);
    }
}
