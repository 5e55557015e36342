package dev.mikan.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.Program;
import dev.mikan.testing.Rigs;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Arguments that never get as far as a sandbox, so they need no process of their own. */
class UsageTest {
    @TempDir
    Path directory;

    private record Said(int code, String stdout, String stderr) {}

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            exec --sandbox=docker:alpine WS -- true          | image:
            exec --sandbox=image: WS -- true                 | image:
            exec --conversation=a/b WS -- true               | conversation id
            exec --conversation= WS -- true                  | conversation id
            exec --env 1A=hunter2 WS -- true                 | not a variable name
            exec --env hunter2 WS -- true                    | NAME=VALUE
            exec --timeout=soon WS -- true                   | 'soon' is not a duration
            exec --timeout=0 WS -- true                      | above zero
            exec --cwd= WS -- true                           | working directory is empty
            exec --state-dir= WS -- true                     | path is empty
            exec --timeot=5 WS -- true                       | no option --timeot. Did you mean --timeout?
            exec WS true                                     | then --
            exec WS --                                       | then --
            exec -- WS true                                  | then --
            exec WS extra -- true                            | then --
            shell WS vi                                      | then --
            shell -- WS vi                                   | then --
            shell --env hunter2 WS                           | NAME=VALUE
            shell --timeout=0 WS                             | above zero
            shell --sandbox=image: WS                        | image:
            forward WS                                       | PORT[:LOCAL_PORT]
            forward WS 0                                     | from 1 to 65535
            forward WS 80:65536                              | from 1 to 65535
            forward WS 0.0.0.0:80:80                         | as in 3000 or 3000:8080
            forward --conversation=a/b WS 80                 | conversation id
            --sandbox=host                                   | Name a workspace
            docter                                           | Did you mean 'mikan doctor'?
            list                                             | Did you mean 'mikan ls'?
            version                                          | Did you mean 'mikan --version'?
            exce WS -- true                                  | not a subcommand
            help nothing                                     | no command 'nothing'
            rm --all --purge                                 | one --conversation at a time
            stop --all --conversation=D1                     | not both
            prune --conversation=D1                          | mikan stop
            vault                                            | Say what to do
            vault set                                        | NAME
            vault set TOKEN hunter2                          | never taken from an argument
            vault set TOKEN=hunter2                          | never taken from an argument
            vault set TOKEN --value=hunter2                  | no option --value
            vault set hunter2!                               | not a variable name
            vault unset TOKEN hunter2                        | more arguments
            vault set TOKEN --host=github.com --unbind       | not both
            egress                                           | Say what to do
            vault put -                                      | --name
            vault list --shared=team --conversation=D1       | not both
            """)
    void wrongUsageGetsOneLineWithNoSecretAndChangesNothing(String line, String advice) {
        String all = "--state-dir=" + directory.resolve("state") + " " + line;

        Said said = run(all.replace("WS", directory.resolve("demo").toString()).split(" "));

        assertThat(said.code()).isEqualTo(2);
        assertThat(said.stdout()).isEmpty();
        assertThat(said.stderr())
                .startsWith("mikan: ")
                .contains(advice, "--help")
                .doesNotContain("hunter2")
                .hasLineCount(1);
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void everyCommandHasHelpAndIsInTheManual() throws IOException {
        String manual = Files.readString(Rigs.project().resolve("docs/reference/cli.md"));
        String overview = run("--help").stdout();

        for (String name : Main.parser().getSubcommands().keySet()) {
            Said help = run(name, "--help");
            assertThat(help.code()).isZero();
            assertThat(help.stdout()).startsWith("Usage: mikan " + name);
            assertThat(run("help", name)).isEqualTo(help);
            assertThat(overview).contains("\n  " + name + " ");
            assertThat(manual).contains("`mikan " + name);
        }
    }

    @ParameterizedTest
    @CsvSource({"she, shell", "forw, forward", "shell --cw, --cwd", "forward --conv, --conversation"})
    void bashCompletesCommandsAndTheirOptions(String typed, String completion) {
        String script = run("completion").stdout() + """

                COMP_LINE="mikan $TYPED" COMP_WORDS=(mikan $TYPED)
                COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _complete_mikan 2>/dev/null
                echo "${COMPREPLY[@]}"
                """;

        Program bash = Program.run(List.of("bash"), Map.of("TYPED", typed), script.getBytes(UTF_8));

        assertThat(bash.orThrow()).isEqualTo(completion);
    }

    @Test
    void theVersionIsTheBuilds() {
        assertThat(run("--version").stdout()).matches("mikan \\d+\\.\\d+\\.\\d+\\S*\n");
    }

    @ParameterizedTest
    @CsvSource({"30, PT30S", "1.5, PT1.5S", "500ms, PT0.5S", "90s, PT1M30S", "10M, PT10M", ".5h, PT30M", "1d, PT24H"})
    void aDurationIsSecondsOrHasAUnit(String text, Duration expected) {
        assertThat(Arguments.duration(text)).isEqualTo(expected);
    }

    @Test
    void aTildeThatTheShellLeftAloneMeansHome() {
        assertThat(Arguments.path("~/state")).isEqualTo(Path.of(System.getenv("HOME"), "state"));
        assertThat(Arguments.path("~state")).isEqualTo(Path.of("~state"));
    }

    private static Said run(String... arguments) {
        PrintStream stdout = System.out;
        PrintStream stderr = System.err;
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        try {
            System.setOut(new PrintStream(out, true, UTF_8));
            System.setErr(new PrintStream(err, true, UTF_8));
            return new Said(Main.run(arguments), out.toString(UTF_8), err.toString(UTF_8));
        } finally {
            System.setOut(stdout);
            System.setErr(stderr);
        }
    }
}
