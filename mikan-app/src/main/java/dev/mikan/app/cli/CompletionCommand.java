package dev.mikan.app.cli;

import picocli.AutoComplete;
import picocli.CommandLine;

/** {@code mikan completion}. */
@CommandLine.Command(
        name = "completion",
        description = "Print the completion script for bash and zsh.",
        footer = "%nTo use it: source <(mikan completion)")
final class CompletionCommand implements Runnable {
    @Override
    public void run() {
        System.out.print(AutoComplete.bash("mikan", Main.parser()));
    }
}
