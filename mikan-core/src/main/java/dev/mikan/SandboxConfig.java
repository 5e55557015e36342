package dev.mikan;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;

/** The mode and the settings that apply to one sandbox. Each method gives the present value. Only mikan implements it. */
public interface SandboxConfig {
    /** The mode string, such as {@code image:alpine}. */
    String mode();

    /** What the mode can do here. */
    Set<Capability> capabilities();

    /** The setting {@code sandbox.timeout}, for callers that name no timeout. */
    Duration timeout();

    /** How long the sandbox may go unused before it is stopped. */
    Duration idleTimeout();

    /** The setting {@code sandbox.shell}, for an agent's commands, as {@link Command#withShell} takes it. */
    String shell();

    /** The most that {@link Sandbox#setLimits} grants. It needs {@link Capability#LIMITS}. */
    Limits maxLimits();

    /** Where the settings and the vaults are. */
    Path stateDirectory();
}
