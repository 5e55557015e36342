package dev.mikan.internal.guest.credentials;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.Command;
import dev.mikan.internal.guest.GuestCommands;
import dev.mikan.internal.guest.GuestScript;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Drives credentials.sh: links each target to its copy, and sends the copies that the guest lacks. */
final class GuestLinks {
    private static final GuestScript SCRIPT = GuestScript.load(GuestLinks.class, "credentials.sh");
    private static final Duration TIMEOUT = Duration.ofMinutes(2);
    private static final int MAX_REPLY_BYTES = 1 << 18;

    private final GuestCommands guest;
    private final List<String> place;

    /**
     * @param location {@code mount}, {@code memory} or {@code home}: where the copies are
     * @param store the mount's path, or else a name for the directory of copies
     * @param ownHome the home to make and use, or empty for the guest's
     */
    GuestLinks(GuestCommands guest, String location, String store, String ownHome) {
        this.guest = guest;
        this.place = List.of(location, store, ownHome);
    }

    /** Delivers these copies, and takes back the links at {@code staleTargets} and all other copies. */
    DeliveryResult deliver(List<CredentialCopy> copies, List<String> staleTargets) {
        var arguments = new ArrayList<>(staleTargets);
        arguments.add("--");
        copies.forEach(copy -> arguments.addAll(
                List.of(copy.copyName(), copy.stamp(), copy.file().target())));
        var output = new BoundedOutput();
        Optional<String> failure = run(command("link", arguments), output);
        List<String> lines = output.bytes.toString(UTF_8).lines().toList();
        Optional<String> home = field(lines, "home ");
        Optional<String> store = field(lines, "store ");
        if (failure.isPresent() || home.isEmpty() || store.isEmpty()) {
            return new DeliveryResult(
                    home,
                    Map.of(),
                    List.of("File credentials could not be updated in the sandbox: " + failure.orElse("no answer")
                            + ". Give its user a home that it can write, then store them again."),
                    false);
        }
        var paths = new HashMap<String, String>();
        var problems = new ArrayList<String>();
        for (CredentialCopy copy : copies) {
            String name = copy.file().name();
            String target = copy.file().target();
            String copyPath = store.get() + "/" + copy.copyName();
            Optional<String> unsent = lines.contains("send " + copy.copyName()) ? send(copy) : Optional.empty();
            boolean taken = lines.contains("taken " + copy.copyName());
            if (unsent.isPresent()) {
                problems.add("The file credential " + Text.quoted(name) + " was not delivered: " + unsent.get()
                        + ". Mend that, then store it again.");
            } else if (taken || lines.contains("unwritable " + copy.copyName())) {
                paths.put(name, copyPath);
                problems.add("The file credential " + Text.quoted(name) + " is not at " + Text.quoted(target)
                        + (taken
                                ? ", because a file that mikan did not put there is in the way. Remove that file and"
                                        + " store the credential again."
                                : ", because the sandbox's user cannot write there. Store it with a target under ~/.")
                        + " Until then it is at " + Text.line(copyPath) + ".");
            } else {
                paths.put(name, target.startsWith("~/") ? home.get() + target.substring(1) : target);
            }
        }
        return new DeliveryResult(home, paths, problems, true);
    }

    private Optional<String> send(CredentialCopy copy) {
        byte[] content = copy.content();
        return run(
                command("receive", List.of(copy.copyName(), copy.stamp(), String.valueOf(content.length)))
                        .withStdin(content),
                OutputStream.nullOutputStream());
    }

    private Command command(String action, List<String> arguments) {
        return SCRIPT.with(Stream.of(List.of(action), place, arguments)
                        .flatMap(List::stream)
                        .toArray(String[]::new))
                .withTimeout(TIMEOUT);
    }

    /** Gives the cause if the script refused, and throws if it did not get to answer. */
    private Optional<String> run(Command command, OutputStream output) {
        GuestCommands.Reply reply = guest.run(command, output);
        if (reply.code() < 0) {
            reply.check("deliver the file credentials");
        }
        return reply.code() == 0
                ? Optional.empty()
                : Optional.of(reply.stderr().isEmpty() ? "status " + reply.code() : reply.stderr());
    }

    private static Optional<String> field(List<String> lines, String label) {
        return lines.stream()
                .filter(line -> line.startsWith(label + "/") && line.indexOf('\0') < 0)
                .map(line -> line.substring(label.length()))
                .findFirst();
    }

    private static final class BoundedOutput extends OutputStream {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        @Override
        public void write(int b) {
            write(new byte[] {(byte) b}, 0, 1);
        }

        @Override
        public void write(byte[] source, int offset, int length) {
            bytes.write(source, offset, Math.min(length, MAX_REPLY_BYTES - bytes.size()));
        }
    }
}
