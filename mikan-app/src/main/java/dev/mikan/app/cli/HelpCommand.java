package dev.mikan.app.cli;

import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code mikan help}, which would otherwise open a console in a new workspace of that name. */
@CommandLine.Command(name = "help", description = "Show the help of mikan or of a command.")
@SuppressWarnings("NullAway.Init")
final class HelpCommand implements Runnable {
    @Spec
    private CommandSpec spec;

    @Parameters(paramLabel = "COMMAND", description = "Such as: vault put")
    private List<String> names = new ArrayList<>();

    @Override
    public void run() {
        CommandLine command = spec.root().commandLine();
        for (String name : names) {
            command = command.getSubcommands().get(name);
            if (command == null) {
                throw Arguments.wrong(spec.root(), "There is no command " + Text.quoted(String.join(" ", names)));
            }
        }
        command.usage(System.out);
    }
}
