package dev.mikan.contract;

/** Background jobs, and their output. */
public abstract class JobContract extends ShellContract {}
