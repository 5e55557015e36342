package dev.mikan.app.e2b;

import dev.mikan.Command;
import dev.mikan.TerminalOptions;
import dev.mikan.internal.util.RequestFields;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The program that a request starts, as it was given, since listings show it again. */
record ProcessConfig(
        String cmd, List<String> args, Map<String, String> envs, Optional<String> cwd, Optional<String> tag) {
    private static final String BASH = "/bin/bash";

    static ProcessConfig read(RequestFields request) {
        RequestFields process = request.object("process", "cmd", "args", "envs", "cwd");
        return new ProcessConfig(
                process.requiredText("cmd"),
                process.list("args"),
                process.texts("envs"),
                process.text("cwd"),
                request.text("tag"));
    }

    /** The SDKs send every command as {@code /bin/bash -l -c TEXT}. As a script for bash, that text is in no argument list. */
    Command command(E2bSandbox owner) {
        boolean isScript =
                cmd.equals(BASH) && args.size() == 3 && args.subList(0, 2).equals(List.of("-l", "-c"));
        Command command =
                isScript ? Command.of(args.getLast()).withShell("bash").withProfile() : Command.of(program());
        return command.withCwd(directory(owner)).withEnv(variables(owner));
    }

    /** The SDKs ask for a login shell, which would reset {@code PATH}. */
    TerminalOptions terminal(E2bSandbox owner) {
        boolean isShell = cmd.equals(BASH) && args.equals(List.of("-i", "-l"));
        return TerminalOptions.of(isShell ? "exec bash -i" : program())
                .withCwd(directory(owner))
                .withEnv(variables(owner));
    }

    private String program() {
        return "exec "
                + Command.ofArguments(
                                Stream.concat(Stream.of(cmd), args.stream()).toList())
                        .script();
    }

    private String directory(E2bSandbox owner) {
        return owner.user().resolve(cwd.orElse(""));
    }

    /** The sandbox's own variables come from its vault. */
    private Map<String, String> variables(E2bSandbox owner) {
        SandboxRecord record = owner.record();
        var variables = new LinkedHashMap<String, String>();
        variables.put("HOME", owner.user().home());
        variables.put("E2B_SANDBOX", "true");
        variables.put("E2B_SANDBOX_ID", record.id());
        variables.put("E2B_TEMPLATE_ID", record.spec().template());
        variables.keySet().removeAll(record.spec().env().keySet());
        variables.putAll(envs);
        return variables;
    }

    Map<String, Object> fields(long pid) {
        var config = new HashMap<String, Object>(Map.of("cmd", cmd, "args", args, "envs", envs));
        cwd.ifPresent(directory -> config.put("cwd", directory));
        var fields = new HashMap<String, Object>(Map.of("pid", pid, "config", config));
        tag.ifPresent(name -> fields.put("tag", name));
        return fields;
    }

    @Override
    public String toString() {
        return "ProcessConfig[" + cmd + "]";
    }
}
