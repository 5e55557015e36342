package dev.mikan;

/**
 * A line from a chat, with what the caller knows about it.
 *
 * @param isPrivate whether only the sender can read the reply
 * @param isAdmin whether the sender is an administrator
 */
public record ChatMessage(String text, boolean isPrivate, boolean isAdmin) {}
