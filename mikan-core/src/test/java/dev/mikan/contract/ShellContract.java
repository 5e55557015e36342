package dev.mikan.contract;

/** The shell that a command runs in, and the environment that it finds. */
public abstract class ShellContract extends CommandContract {}
