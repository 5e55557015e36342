package dev.mikan.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.internal.store.state.PrivateFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.spi.ToolProvider;

/**
 * Class data sharing for {@link MikanProcess}. The tests start mikan hundreds of times, and loading classes is a third of
 * each start. The archive is made once for each run of the tests.
 */
final class ClassArchive {
    private static final Path DIRECTORY = Path.of("target/class-archive").toAbsolutePath();

    /** The JVM's options that give mikan's class path and its archive. */
    static final List<String> OPTIONS = make();

    private ClassArchive() {}

    private static List<String> make() {
        try {
            PrivateFiles.delete(DIRECTORY);
            Files.createDirectories(DIRECTORY);
            String classPath = jarsOnly();
            Path list = Files.write(DIRECTORY.resolve("classes"), usedClasses(classPath));
            String archive = "-XX:SharedArchiveFile=" + DIRECTORY.resolve("archive");
            var dump = new ArrayList<>(List.of(MikanProcess.JAVA, "-Xshare:dump", "-XX:+UseSerialGC", archive));
            dump.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-XX:SharedClassListFile=" + list));
            dump.addAll(List.of("-cp", classPath));
            Program.run(dump, Map.of()).orThrow();
            // The JVM's remarks on the archive would go to stdout.
            return List.of(archive, "-Xlog:disable", "-cp", classPath);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The JVM archives no class that comes from a directory. */
    private static String jarsOnly() {
        ToolProvider jarTool = ToolProvider.findFirst("jar").orElseThrow();
        var classPath = new StringJoiner(":");
        int count = 0;
        for (String entry : System.getProperty("java.class.path").split(":", -1)) {
            if (entry.endsWith(".jar")) {
                classPath.add(entry);
            } else if (!entry.isEmpty() && Files.isDirectory(Path.of(entry))) {
                String jar = DIRECTORY.resolve(count++ + ".jar").toString();
                assertThat(jarTool.run(System.out, System.err, "-c0Mf", jar, "-C", entry, "."))
                        .isZero();
                classPath.add(jar);
            }
        }
        return classPath.toString();
    }

    private static Set<String> usedClasses(String classPath) throws IOException {
        Path list = DIRECTORY.resolve("recorded");
        MikanProcess mikan = MikanProcess.in(DIRECTORY, List.of("-XX:DumpLoadedClassList=" + list, "-cp", classPath));
        var classes = new LinkedHashSet<String>();
        mikan.run("exec", "--sandbox=host", "--timeout=1m", "workspace", "--", "true")
                .orThrow();
        classes.addAll(read(list));
        try (MikanProcess.Running server = mikan.start("serve", "--listen=127.0.0.1:0", "workspace")) {
            server.awaitOutput("Listening on");
            server.signal("TERM");
            server.finish();
        }
        classes.addAll(read(list));
        return classes;
    }

    /** Each run numbers its classes in its own way, and the numbers are not needed. */
    private static List<String> read(Path list) throws IOException {
        return Files.readAllLines(list).stream()
                .filter(line -> !line.contains(" source: "))
                .map(line -> line.replaceFirst(" id: \\d+$", ""))
                .toList();
    }
}
