package dev.mikan.spi;

import dev.mikan.Limits;

/**
 * A managed sandbox, as the engine has it.
 *
 * @param handle the back end's own name for it
 * @param run differs after every start, however it was started; meaningless unless it is running
 * @param limits what the cgroup holds; meaningless unless it is running
 */
public record Machine(String key, String handle, boolean running, String run, Limits limits) {}
