package dev.mikan.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.MikanException;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class PlainExecTest {
    @Test
    void theUsualSpellingsNeedNoFullParser() {
        String[] arguments =
                "exec --sandbox=image:x --conversation D1 -i -e A=b --timeout=5 --shell bash demo -- ls -l".split(" ");

        assertThat(PlainExec.parse(arguments)).contains(fullyParsed(arguments));
    }

    @Property(seed = "2", tries = 3000)
    void whateverItReadsTheFullParserReadsTheSame(@ForAll("options") List<String> options) {
        String[] arguments = Stream.of(List.of("exec"), options, List.of("demo", "--", "echo", "--", "-i"))
                .flatMap(List::stream)
                .toArray(String[]::new);

        try {
            PlainExec.parse(arguments).ifPresent(request -> assertThat(request).isEqualTo(fullyParsed(arguments)));
        } catch (MikanException refused) {
            assertThatThrownBy(() -> fullyParsed(arguments)).hasMessageContaining(refused.getMessage());
        }
    }

    @Provide
    Arbitrary<List<String>> options() {
        return Arbitraries.of(
                        ("--sandbox=host|--sandbox|--conversation=-100|--conversation=-i|--conversation|--cwd=|--cwd"
                                        + "|--cwd=a=b|--cwd=\"a b\"|--cwd=--|--cwd=--env=x|--state-dir=~/s|--state-dir=|--timeout=5"
                                        + "|--timeout|--env=A=b,c|--env|-e|-e=A|-eA=b|-i|-i=false|--interactive|-h|--|-|5|A=b|@x||${x}")
                                .split("\\|"))
                .list()
                .ofMaxSize(4);
    }

    private static ExecRequest fullyParsed(String... arguments) {
        var parsed = Main.parser(arguments).parseArgs(arguments).subcommand();
        return ((ExecCommand) parsed.commandSpec().userObject()).request();
    }
}
