import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** Sums up the jobs of scripts/test. Its arguments are the directory of their logs, and then their names. */
final class TestSummary {
    private static final String SKIPPED = "77";

    private final List<String> failures = new ArrayList<>();
    private final Map<String, List<String>> skippedByReason = new TreeMap<>();
    private int passed;

    public static void main(String[] arguments) throws Exception {
        var summary = new TestSummary();
        for (String job : List.of(arguments).subList(1, arguments.length)) {
            summary.readJob(Path.of(arguments[0]), job);
        }
        System.exit(summary.print() ? 0 : 1);
    }

    private void readJob(Path logs, String job) throws Exception {
        Path statusFile = logs.resolve(job + ".status");
        String status = Files.exists(statusFile) ? Files.readString(statusFile).strip() : "none";
        Path log = logs.resolve(job + ".log");
        Path reports = Path.of(job, "target", "surefire-reports");
        int failedBefore = failures.size();
        if (Files.isDirectory(reports)) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(reports, "TEST-*.xml")) {
                for (Path file : files) {
                    readReport(file);
                }
            }
        } else if (status.equals(SKIPPED)) {
            skip(job, Files.readAllLines(log).getLast());
            return;
        } else if (status.equals("0") && !Files.exists(Path.of(job, "pom.xml"))) {
            passed++;
        }
        // A crashed JVM leaves no report.
        if (!status.equals("0") && failures.size() == failedBefore) {
            failures.add(job + ": exit status " + status + ", see " + log);
        }
    }

    private void readReport(Path file) throws Exception {
        NodeList tests = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(file.toFile())
                .getElementsByTagName("testcase");
        for (int i = 0; i < tests.getLength(); i++) {
            var test = (Element) tests.item(i);
            String name = test.getAttribute("classname").replaceFirst(".*\\.", "") + "." + test.getAttribute("name");
            String failure = message(test, "failure") + message(test, "error");
            String skipped = message(test, "skipped");
            if (!failure.isEmpty()) {
                failures.add(name + ": " + failure);
            } else if (!skipped.isEmpty()) {
                skip(name, skipped.replaceFirst(".*Assumption failed: ", ""));
            } else {
                passed++;
            }
        }
    }

    /** The first line of a test's element, or "" if it has none. */
    private static String message(Element test, String tag) {
        if (!(test.getElementsByTagName(tag).item(0) instanceof Element found)) {
            return "";
        }
        String text = found.getAttribute("message") + "\n" + found.getTextContent() + "\nno reason given";
        return text.strip().lines().findFirst().orElseThrow();
    }

    private void skip(String name, String reason) {
        skippedByReason.computeIfAbsent(reason, key -> new ArrayList<>()).add(name);
    }

    private boolean print() {
        skippedByReason.forEach((reason, names) -> System.out.printf(
                "SKIPPED %d (%s%s): %s%n", names.size(), names.getFirst(), names.size() > 1 ? ", ..." : "", reason));
        failures.forEach(failure -> System.out.println("FAILED " + failure));
        int skipped = skippedByReason.values().stream().mapToInt(List::size).sum();
        boolean skipFails = skipped > 0 && !System.getenv().getOrDefault("CI", "").matches("|0|false");
        if (skipFails) {
            System.out.println("Under CI, a skipped test is a failure.");
        }
        System.out.printf("%d passed, %d failed, %d skipped%n", passed, failures.size(), skipped);
        return failures.isEmpty() && !skipFails && passed > 0;
    }
}
