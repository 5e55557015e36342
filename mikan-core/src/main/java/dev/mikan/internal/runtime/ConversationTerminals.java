package dev.mikan.internal.runtime;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.ConversationId;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Terminal;
import dev.mikan.TerminalOptions;
import dev.mikan.Terminals;
import dev.mikan.internal.guest.environment.PreparedCommand;
import dev.mikan.internal.guest.terminals.GuestTerminal;
import dev.mikan.internal.guest.terminals.TerminalScript;
import dev.mikan.internal.util.Hex;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A conversation's {@link Terminals}. Opening one takes a lease, which ends once the program runs. */
record ConversationTerminals(
        Services services, Sessions sessions, Operations operations, TerminalGroups groups, ConversationId id)
        implements Terminals {
    private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(30);

    @Override
    public Terminal open(TerminalOptions options) {
        return start(options, new GuestTerminal(options.size()));
    }

    @Override
    public Terminal.Attachment openAttached(TerminalOptions options) {
        var guest = new GuestTerminal(options.size());
        InputStream output = guest.attach();
        return start(options, guest).attachment(output);
    }

    private RunningTerminal start(TerminalOptions options, GuestTerminal guest) {
        services.require(Capability.TERMINALS, "A terminal");
        return operations.call(stop -> {
            try (Lease lease = sessions.acquire(id, Purpose.WORK, stop)) {
                TerminalGroup group = groups.reserve(lease.conversation());
                Optional<RunningTerminal> made = Optional.empty();
                try {
                    String script = script(lease, options);
                    var terminal = new RunningTerminal(
                            group,
                            guest,
                            "term-" + Hex.random(4),
                            lease.mask(options.script().orElse("")),
                            services.clock().instant(),
                            lease.secretMask());
                    guest.start(lease.shells(), script);
                    made = Optional.of(terminal);
                    return terminal;
                } catch (IOException e) {
                    throw new MikanException(
                            Kind.UNAVAILABLE,
                            "Could not open a terminal: " + lease.mask(Text.reason(e))
                                    + ". Check that the sandbox runs, has /dev/ptmx and is within its limits.");
                } finally {
                    group.started(made);
                }
            }
        });
    }

    private static String script(Lease lease, TerminalOptions options) {
        Command command = TerminalScript.command(options, lease.settings().shell());
        PreparedCommand prepared = lease.whenAttached(() -> lease.prepareForTerminal(command));
        String cwd = Guest.resolve(lease.layout().workingDirectory(), prepared.cwd());
        // As a command would, this restarts a sandbox that has gone, and refuses a directory that is missing.
        lease.scripts()
                .run(Command.of(":").withCwd(cwd).withTimeout(CHECK_TIMEOUT), OutputStream.nullOutputStream())
                .check("open a terminal");
        return TerminalScript.launch(prepared, cwd, options.size());
    }

    @Override
    public List<Terminal> list() {
        services.require(Capability.TERMINALS, "A terminal");
        return groups.find(id)
                .map(group -> List.<Terminal>copyOf(Detached.call(group::list)))
                .orElse(List.of());
    }

    @Override
    public Terminal get(String terminalId) {
        return list().stream()
                .filter(terminal -> terminal.id().equals(terminalId))
                .findFirst()
                .orElseThrow(() -> new MikanException(
                        Kind.NOT_FOUND,
                        "There is no terminal " + Text.quoted(terminalId)
                                + ". List the terminals; they end when mikan restarts."));
    }
}
