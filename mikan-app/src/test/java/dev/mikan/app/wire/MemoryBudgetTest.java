package dev.mikan.app.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.ConversationId;
import dev.mikan.app.wire.MemoryBudget.Reservation;
import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private MemoryBudget budget = new MemoryBudget(128 << 20);

    @Test
    void oneConversationsLargeBodiesAlwaysLeaveRoomForAnothers() {
        Reservation first = reserve("a", 32 << 20);

        assertThatThrownBy(() -> reserve("a", 1)).hasMessageContaining("Try again");
        reserve("b", 16 << 20);
        assertThatThrownBy(() -> reserve("c", 1)).hasMessageContaining("Try again");
        first.close();
        reserve("c", 32 << 20);
    }

    @Test
    void aRequestThatFailedToGrowIsRefusedEvenIfRoomAppearsLater() {
        Reservation other = reserve("a", 32 << 20);
        Reservation late = budget.newReservation(new ConversationId("a"));

        assertThat(late.tryGrowTo(1)).isFalse();
        other.close();

        assertThat(late.tryGrowTo(2)).isFalse();
        assertThatThrownBy(late::check).hasMessageContaining("Try again");
    }

    @Test
    void aHeapOfTwoGibibytesTakesTheLargestBodyAsText() {
        long largest = (long) WireJson.MAX_BYTES * MemoryBudget.BYTES_PER_CHAR;

        assertThatThrownBy(() -> reserve("a", largest)).hasMessageContaining("-Xmx");
        budget = new MemoryBudget(2L << 30);
        assertThat(budget.newReservation(new ConversationId("a")).tryGrowTo(largest))
                .isTrue();
    }

    private Reservation reserve(String id, long bytes) {
        Reservation memory = budget.newReservation(new ConversationId(id));
        memory.tryGrowTo(bytes);
        memory.check();
        return memory;
    }
}
