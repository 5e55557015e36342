package dev.mikan.app.audit;

import dev.mikan.ConversationId;
import dev.mikan.Event;

/** A conversation's token was issued ({@code issue}), or all of them were revoked ({@code revoke}). */
public record TokensChanged(ConversationId conversation, String action) implements Event {}
