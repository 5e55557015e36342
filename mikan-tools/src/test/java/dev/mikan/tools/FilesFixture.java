package dev.mikan.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

/** Short forms of the file tools, and of looking at the files behind their backs. */
abstract class FilesFixture extends ToolsFixture {
    void put(String path, String content) {
        put(path, content.getBytes(UTF_8));
    }

    void put(String path, byte[] content) {
        sandbox.files().write(path, content);
    }

    byte[] bytes(String path) {
        return sandbox.files().read(path);
    }

    String stored(String path) {
        return new String(bytes(path), UTF_8);
    }

    String read(String path) {
        return ok("read", "path", path);
    }

    String write(String path, String content) {
        return ok("write", "path", path, "content", content);
    }

    String refusedWrite(String path, String content) {
        return failed("write", "path", path, "content", content);
    }

    String edit(String path, String oldText, String newText) {
        return ok("edit", "path", path, "oldText", oldText, "newText", newText);
    }

    String refusedEdit(String path, String oldText, String newText) {
        return failed("edit", "path", path, "oldText", oldText, "newText", newText);
    }
}
