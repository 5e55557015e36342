package dev.mikan.app.cli;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine;

/** The {@code mikan} program. */
public final class Main {
    private Main() {}

    /** The subcommands, in the order of the help. Keep heavy libraries out of their fields and signatures. */
    private static Map<String, Class<?>> subcommands() {
        var all = new LinkedHashMap<String, Class<?>>();
        all.put("exec", ExecCommand.class);
        all.put("shell", ShellCommand.class);
        all.put("forward", ForwardCommand.class);
        all.put("serve", ServeCommand.class);
        all.put("mcp", McpCommand.class);
        all.put("ls", ListCommand.class);
        all.put("ps", ActivityCommand.class);
        all.put("log", LogCommand.class);
        all.put("stop", StopCommand.class);
        all.put("rm", RemoveCommand.class);
        all.put("prune", PruneCommand.class);
        all.put("snapshot", SnapshotCommand.class);
        all.put("fork", ForkCommand.class);
        all.put("template", TemplateCommand.class);
        all.put("doctor", DoctorCommand.class);
        all.put("push", TransferCommand.Push.class);
        all.put("pull", TransferCommand.Pull.class);
        all.put("vault", VaultCommand.class);
        all.put("egress", EgressCommand.class);
        all.put("completion", CompletionCommand.class);
        all.put("help", HelpCommand.class);
        return all;
    }

    public static void main(String[] arguments) {
        Streams.install();
        int code = Arguments.areIntact(arguments) ? run(arguments) : Failures.undecodableArguments();
        if (System.out.checkError() && code == 0) {
            Streams.say("Could not write to stdout.");
            code = ExitCodes.FAILED;
        }
        Shutdown.exit(code);
    }

    static int run(String... arguments) {
        return PlainExec.run(arguments).orElseGet(() -> parser(arguments).execute(arguments));
    }

    /** Builds the parser. Loading a subcommand is slow, so if the first argument names one, only that one is added. */
    static CommandLine parser(String... arguments) {
        Map<String, Class<?>> wanted = subcommands();
        if (arguments.length > 0 && wanted.containsKey(arguments[0]) && !arguments[0].equals("help")) {
            wanted.keySet().retainAll(Set.of(arguments[0]));
        }
        return ParserFactory.of(wanted);
    }
}
