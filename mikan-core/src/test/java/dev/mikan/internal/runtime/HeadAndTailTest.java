package dev.mikan.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;

class HeadAndTailTest {
    @Property(seed = "1")
    void allIsKeptUpToTheLimitAndThenTheTwoEnds(
            @ForAll @Size(max = 6) List<@AlphaChars @StringLength(max = 25) String> writes) {
        var kept = new HeadAndTail(20);
        writes.forEach(text -> kept.add(("-" + text).getBytes(UTF_8), 1, text.length()));
        String all = String.join("", writes);
        assertThat(kept.truncated()).isEqualTo(all.length() > 20);
        assertThat(kept.bytes())
                .asString(UTF_8)
                .isEqualTo(all.length() > 20 ? all.substring(0, 10) + all.substring(all.length() - 10) : all);
    }
}
