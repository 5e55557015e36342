package dev.mikan.internal.guest.environment;

import dev.mikan.Command;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * Prepares users' commands. A variable comes from the last of these that sets it: mikan's defaults, the image, {@code
 * sandbox.env}, the vault, the command. Only the guest knows the image's, so the defaults are a script that fills in
 * what is still unset. It starts no process.
 */
public final class GuestEnvironment {
    /** Nobody is at the keyboard. With {@code true} as the editor, git accepts the message that it proposes. */
    private static final Map<String, String> UNATTENDED = new TreeMap<>(Map.of(
            "EDITOR", "true",
            "GIT_EDITOR", "true",
            "PAGER", "cat",
            "GIT_PAGER", "cat",
            "GIT_TERMINAL_PROMPT", "0",
            "GH_PROMPT_DISABLED", "1",
            "PIP_NO_INPUT", "1",
            "DEBIAN_FRONTEND", "noninteractive",
            "PYTHONUNBUFFERED", "1"));

    private static final String EXTEND_PATH =
            "case :$PATH: in *\":$HOME/.local/bin:\"*) ;; *) export PATH=\"$PATH${HOME:+:$HOME/.local/bin}\";; esac";

    /** nvm keeps packages in its own directory, and refuses to work if npm is given another. */
    private static final String NPM_UNDER_HOME =
            "[ -z \"$HOME\" ] || [ \"$NVM_DIR$npm_config_prefix\" ] || [ -d \"$HOME/.nvm\" ]"
                    + " || export NPM_CONFIG_PREFIX=\"${NPM_CONFIG_PREFIX-$HOME/.local}\"";

    /** Debian's pip would refuse even {@code --user}, to protect a system that here is only the sandbox's. */
    private static final String LET_PIP_INSTALL = "export PIP_BREAK_SYSTEM_PACKAGES=\"${PIP_BREAK_SYSTEM_PACKAGES-1}\"";

    /** A sandbox has one user, who cannot give files away, and to whom mounted files may seem to be someone else's. */
    private static final String IGNORE_OWNERS = "export TAR_OPTIONS=\"${TAR_OPTIONS---no-same-owner}\""
            + " GIT_CONFIG_PARAMETERS=\"'safe.directory=*'${GIT_CONFIG_PARAMETERS:+ $GIT_CONFIG_PARAMETERS}\"";

    /** On the command's first line, so that the line numbers in its errors stay right. */
    private static final String READ_PROFILE =
            "if [ -r ~/.bash_profile ]; then . ~/.bash_profile; elif [ -r ~/.profile ]; then . ~/.profile; fi </dev/null; :; ";

    private final boolean sandboxed;
    private final String tz;
    private final Map<String, String> overrides;
    private final String setup;
    private final String setupWithPath;

    /**
     * @param sandboxed false on the operator's own account. Commands there inherit mikan's variables and time zone, but
     *     not the operator's editor; and npm, tar and git keep the operator's settings.
     * @param tz mikan's own {@code TZ}, or empty
     */
    public GuestEnvironment(boolean sandboxed, String tz) {
        this(sandboxed, tz, UNATTENDED);
    }

    private GuestEnvironment(boolean sandboxed, String tz, Map<String, String> unattended) {
        this.sandboxed = sandboxed;
        this.tz = tz;
        var steps = new StringJoiner("; ");
        steps.add("export LANG=\"${LANG:-C.UTF-8}\"");
        if (sandboxed) {
            var export = new StringBuilder("export TZ");
            unattended.forEach((name, value) -> export.append(" " + name + "=\"${" + name + "-" + value + "}\""));
            steps.add(TimeZones.setDefault(tz)).add(export).add(NPM_UNDER_HOME).add(IGNORE_OWNERS);
            steps.add(LET_PIP_INSTALL);
        }
        overrides = sandboxed ? Map.of() : unattended;
        setup = steps.toString();
        setupWithPath = steps.add(EXTEND_PATH).toString();
    }

    /** The same for a terminal, where editors, pagers and prompts have somebody to talk to. */
    public GuestEnvironment attended() {
        return new GuestEnvironment(sandboxed, tz, Map.of());
    }

    /**
     * Prepares a command that gets {@code variables}: those of {@code sandbox.env} and the vault.
     *
     * @param filtered whether its network is, so that its programs must trust the gateway
     */
    public PreparedCommand prepare(Command command, Map<String, String> variables, boolean filtered) {
        var all = new LinkedHashMap<>(overrides);
        if (filtered) {
            all.putAll(TrustSettings.VARIABLES);
        }
        all.putAll(variables);
        all.putAll(command.env());
        Optional<String> underHome = command.cwd().filter(cwd -> cwd.equals("~") || cwd.startsWith("~/"));
        String script = (command.mergesOutput() ? "exec 2>&1; " : "")
                + underHome
                        .map(cwd -> "cd \"$HOME\"" + Command.quote(cwd.substring(1)) + " || exit 1; ")
                        .orElse("")
                + ShellHandover.run(command.shell(), (command.readsProfile() ? READ_PROFILE : "") + command.script());
        String defaults = all.containsKey("PATH") ? setup : setupWithPath;
        return new PreparedCommand(
                underHome.isPresent() ? Optional.empty() : command.cwd(),
                all,
                filtered ? defaults + "; " + TrustSettings.ADD_JAVA_OPTION : defaults,
                script);
    }
}
