package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ConversationId;
import dev.mikan.app.wire.RequestFields;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RequestLimiterTest {
    private final RequestLimiter limiter = new RequestLimiter();

    @Test
    void oneConversationsLargeBodiesAlwaysLeaveRoomForAnothers() {
        Exchange first = entered("a");
        limiter.reserve(first, 32 << 20);

        assertThatThrownBy(() -> limiter.reserve(entered("a"), 1)).hasMessageContaining("32 MiB");
        limiter.reserve(entered("b"), 16 << 20);
        assertThatThrownBy(() -> limiter.reserve(entered("c"), 1)).hasMessageContaining("48 MiB");
        limiter.leave(first);
        limiter.reserve(entered("c"), 32 << 20);
    }

    private Exchange entered(String id) {
        var exchange = new Exchange(
                null,
                null,
                null,
                new RequestFields(Map.of(), List.of()),
                Optional.of(new ConversationId(id)),
                null,
                TokenAuthenticator.Caller.OPERATOR);
        limiter.enter(exchange, false);
        return exchange;
    }
}
