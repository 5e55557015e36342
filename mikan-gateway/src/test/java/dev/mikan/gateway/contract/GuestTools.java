package dev.mikan.gateway.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Command;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.testing.Program;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Clients that run in any image: this machine's curl and git with their loader and libraries, and {@code probe.c}. They
 * go into the directory {@code tools} of a conversation.
 */
final class GuestTools {
    /** Begins a script that uses them. */
    static final String ON_PATH = "PATH=$PWD/tools/bin:$PATH; ";

    private static final String BUILD = """
            set -e
            mkdir -p "$1/tools/bin" "$1/tools/lib" "$1/tools/templates" && cd "$1/tools"
            musl-gcc -static -Os -Wall -Werror -x c -o bin/probe -
            set -- /usr/bin/curl /usr/bin/git /usr/lib/git-core/git-remote-https
            cp -L "$@" $(ldd "$@" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u) lib
            mv lib/ld-linux* lib/loader
            for program in curl git git-remote-https; do
                cat >bin/$program <<END
            #!/bin/sh
            tools=\\${0%/bin/*}
            export GIT_EXEC_PATH=\\$tools/bin GIT_TEMPLATE_DIR=\\$tools/templates
            exec \\$tools/lib/loader --library-path \\$tools/lib \\$tools/lib/$program "\\$@"
            END
            done
            chmod -R a+rX . && chmod a+x bin/*
            """;

    private final Path directory;

    GuestTools(Path directory) throws IOException {
        for (String program : List.of("musl-gcc", "curl", "git")) {
            requireProgram(program);
        }
        this.directory = directory;
        try (InputStream source = GuestTools.class.getResourceAsStream("probe.c")) {
            Program.run(List.of("sh", "-c", BUILD, "sh", directory.toString()), Map.of(), source.readAllBytes())
                    .orThrow();
        }
    }

    static void requireProgram(String name) {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin", name)), name + " is not installed");
    }

    /** For a mode that mounts this directory of the host. */
    void linkInto(Path conversationDirectory) {
        Program.run(List.of("cp", "-al", directory + "/tools", conversationDirectory.toString()), Map.of())
                .orThrow();
    }

    void copyInto(Sandbox sandbox) throws IOException {
        Process tar = new ProcessBuilder("tar", "-C", directory.toString(), "-c", "tools").start();
        try (InputStream archive = tar.getInputStream()) {
            Result result = sandbox.run(Command.of("tar -xo").withStdin(archive));
            assertThat(result.succeeded()).as(result.stderr()).isTrue();
        } finally {
            tar.destroy();
        }
    }
}
