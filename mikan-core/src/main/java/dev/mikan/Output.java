package dev.mikan;

/** One of a command's two output streams. */
public enum Output {
    STDOUT,
    STDERR
}
