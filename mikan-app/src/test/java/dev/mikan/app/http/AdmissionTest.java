package dev.mikan.app.http;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ConversationId;
import dev.mikan.app.wire.Fields;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class AdmissionTest {
    private final Admission admission = new Admission();

    @Test
    void oneConversationsLargeBodiesAlwaysLeaveRoomForAnothers() {
        Exchange first = entered("a");
        admission.hold(first, 32 << 20);

        assertThatThrownBy(() -> admission.hold(entered("a"), 1)).hasMessageContaining("32 MiB");
        admission.hold(entered("b"), 16 << 20);
        assertThatThrownBy(() -> admission.hold(entered("c"), 1)).hasMessageContaining("48 MiB");
        admission.leave(first);
        admission.hold(entered("c"), 32 << 20);
    }

    private Exchange entered(String id) {
        var exchange = new Exchange(
                null,
                null,
                null,
                new Fields(Map.of(), List.of()),
                Optional.of(new ConversationId(id)),
                null,
                Tokens.Caller.OPERATOR);
        admission.enter(exchange, false);
        return exchange;
    }
}
