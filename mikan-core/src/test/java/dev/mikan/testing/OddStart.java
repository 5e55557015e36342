package dev.mikan.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Result;
import dev.mikan.Sandboxes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs a script through a mikan that was started with all that a careless service manager can pass on. */
public final class OddStart {
    /** Prints the blocked and the ignored signals, and a line from a pipe whose writer must end in silence. */
    public static final String SIGNALS = "grep -E '^Sig(Blk|Ign):' /proc/self/status; yes | head -n 1";

    public static final String NO_SIGNALS = "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\ny";

    /** Adds the umask and the names of the variables, without those that a shell keeps for itself. */
    private static final String REPORT = SIGNALS + "; umask; printf '\\346\\227\\245' | wc -m;"
            + " env | cut -d = -f 1 | grep -vxE '_|SHLVL|OLDPWD|PWD' | sort | xargs";

    private OddStart() {}

    /** Asserts that a command finds what it does under a mikan that was started in the usual way. */
    public static void assertMakesNoDifference(String mode, Path state, Path workspace, Map<String, String> needed) {
        String odd = run(mode, state, workspace, needed, REPORT);
        assertThat(odd).startsWith(NO_SIGNALS + "\n0022\n1\n");
        assertThat(odd.lines().toList().getLast().split(" ", -1))
                .contains("HOME", "USER", "LOGNAME", "PATH", "LANG", "TZ")
                .noneMatch(name -> name.matches("(?i).*(perl|bwrap|docker).*|LC_ALL|mikan_(?!command_id).*"));
        assertThat(odd)
                .isEqualTo(Program.run(
                                ChildJvm.command("128m", OddStart.class, mode, state, workspace, "usual", REPORT),
                                needed)
                        .orThrow());
    }

    /** The script's stdout and stderr. Of this process's variables, mikan gets only the {@code needed} ones. */
    public static String run(String mode, Path state, Path workspace, Map<String, String> needed, String script) {
        var command = new ArrayList<>(List.of("sh", "-c", "umask 077; exec \"$@\"", "sh"));
        command.addAll(List.of("env", "-i", "--ignore-signal=HUP,INT,QUIT,PIPE,TERM,USR1,TSTP", "--block-signal=ALRM"));
        command.addAll(List.of("LC_ALL=xx_XX.ISO-8859-1", "PERL5OPT=-Mabsent"));
        needed.forEach((name, value) -> command.add(name + "=" + value));
        command.addAll(ChildJvm.command("128m", OddStart.class, mode, state, workspace, "odd", script));
        return Program.run(command, Map.of()).orThrow();
    }

    /** Takes the mode, the state directory, the workspace, the conversation and the script. */
    public static void main(String[] arguments) {
        try (Sandboxes sandboxes = Sandboxes.builder()
                .mode(arguments[0])
                .stateDirectory(Path.of(arguments[1]))
                .workspace(Path.of(arguments[2]))
                .sweep(false)
                .open()) {
            Result result = sandboxes.conversation(arguments[3]).run(arguments[4]);
            System.out.print(result.stdout() + result.stderr());
        }
    }
}
