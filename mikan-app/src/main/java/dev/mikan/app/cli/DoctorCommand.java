package dev.mikan.app.cli;

import dev.mikan.Finding;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code mikan doctor}. */
@CommandLine.Command(
        name = "doctor",
        description = "Check the set-up, and say how to fix what is wrong.",
        footer = "%nExits with 1 if there is a problem, and with 0 if there are only warnings.")
final class DoctorCommand extends ManagingCommand {
    @Option(names = "--json", description = Listing.JSON_HELP)
    private boolean json;

    record Row(String level, String subject, String detail) {}

    @Override
    public Integer call() {
        List<Finding> findings = builder().diagnose();
        List<Row> rows = findings.stream()
                .map(found -> new Row(found.level().name().toLowerCase(Locale.ROOT), found.subject(), found.detail()))
                .toList();
        if (json) {
            Listing.json(rows);
        } else {
            Listing.table(rows.stream()
                    .map(row -> List.of(row.level(), row.subject(), row.detail()))
                    .toList());
        }
        return findings.stream().anyMatch(found -> found.level() == Finding.Level.PROBLEM) ? ExitCodes.FAILED : 0;
    }
}
