package dev.mikan.internal.runtime;

import dev.mikan.Event;
import dev.mikan.Finding;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.spi.Backend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gathers the findings of {@code mikan doctor}. A check that throws is a problem, and those that depend on it are left out. */
final class SetupCheck implements Consumer<Event> {
    private final List<Finding> findings = new CopyOnWriteArrayList<>();
    private volatile String subject = "java";

    SetupCheck() {
        findings.add(Finding.ok("java", Runtime.version().toString()));
    }

    /** Runs one check, and records what it gives or throws. */
    <T> Optional<T> check(String about, Supplier<T> step, Function<T, String> success) {
        subject = about;
        try {
            T value = step.get();
            findings.add(Finding.ok(about, success.apply(value)));
            return Optional.of(value);
        } catch (MikanException e) {
            findings.add(Finding.problem(about, String.valueOf(e.getMessage())));
            return Optional.empty();
        }
    }

    void checkPermissions(Path stateRoot) {
        List<Path> open = Stream.of(stateRoot, stateRoot.resolve("vaults"))
                .filter(SetupCheck::isOpenToOthers)
                .toList();
        if (open.contains(stateRoot)) {
            findings.add(Finding.warning(
                    "permissions",
                    "Other users can look into " + stateRoot + ". Run: chmod 700 "
                            + open.stream().map(Path::toString).collect(Collectors.joining(" "))));
        }
    }

    void checkBackend(Backend backend) {
        try (backend) {
            findings.addAll(backend.diagnose());
        } catch (MikanException e) {
            findings.add(Finding.problem(subject, String.valueOf(e.getMessage())));
        }
    }

    List<Finding> findings() {
        return List.copyOf(findings);
    }

    @Override
    public void accept(Event event) {
        if (event instanceof Event.Warning warning) {
            findings.add(Finding.warning(subject, warning.message()));
        }
    }

    private static boolean isOpenToOthers(Path path) {
        try {
            return Files.exists(path)
                    && !PosixFilePermissions.toString(Files.getPosixFilePermissions(path))
                            .endsWith("------");
        } catch (IOException e) {
            throw PrivateFiles.failure("inspect", path, e);
        }
    }
}
