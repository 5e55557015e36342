package dev.mikan.backends.docker;

import dev.mikan.MikanException;
import dev.mikan.backends.docker.engine.EngineInfo;
import dev.mikan.internal.store.state.StateDirectory;
import dev.mikan.internal.util.OwnUser;
import dev.mikan.internal.util.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The user that a container's commands run as.
 *
 * @param user the value for the engine's {@code User} field
 * @param imageHome the home's path in the image; a new home is filled from it, and then mounted over it
 * @param passwd a replacement {@code /etc/passwd}, if the image's own has no entry for this user with this home
 */
record ContainerUser(String user, MountAccess access, String imageHome, Optional<String> passwd) {
    /** Paths that cannot be the home: malformed ones, and system directories that a mount would break. */
    private static final Pattern NO_HOME = Pattern.compile(
            "/(bin|sbin|etc|lib|lib64|home|opt|tmp|usr|usr/s?bin|usr/lib|usr/local|var|var/lib|var/run|nonexistent)?"
                    + "|/(workspace|proc|sys|dev|run)(/.*)?|[^/].*|.*/\\.\\.?(/.*)?|.*[:\\p{Cntrl}].*|",
            Pattern.DOTALL);

    /** The user that mikan runs as, and whether the engine makes that user a container's root. */
    record HostUser(int uid, int gid, boolean rootless) {
        static HostUser of(EngineInfo info) {
            return new HostUser(StateDirectory.userId(), (int) OwnUser.GID, info.mapsUserToRoot());
        }

        /** The same user, by the numbers that it has in a container. */
        String inContainer() {
            return rootless ? "0:0" : uid + ":" + gid;
        }
    }

    /** An image's own {@code USER}, its {@code ENV HOME}, and its files of users and groups. Any may be empty. */
    record ImageUsers(String user, String home, String passwd, String group) {}

    private record Entry(int line, List<String> fields) {
        int id(int field) {
            return Integer.parseInt(fields.get(field));
        }
    }

    boolean isRoot() {
        return access instanceof MountAccess.Chowned owner ? owner.uid() == 0 : user.startsWith("0:");
    }

    /** {@code chosen} is the setting {@code image.user}. */
    static ContainerUser resolve(ImageUsers image, Optional<String> chosen, HostUser host) {
        String wanted = chosen.orElse(image.user().isEmpty() ? "0" : image.user());
        String[] parts = wanted.split(":", 2);
        Optional<Entry> entry = lookUp(image.passwd(), parts[0], 7);
        int uid = id(parts[0], entry, "user");
        int gid = parts.length == 2
                ? id(parts[1], lookUp(image.group(), parts[1], 3), "group")
                : entry.filter(found -> isId(found.fields().get(3)))
                        .map(found -> found.id(3))
                        .orElse(0);
        String home = Stream.of(
                        image.home(), entry.map(found -> found.fields().get(5)).orElse(""))
                .map(path -> path.replaceAll("/+", "/").replaceFirst("(?<=.)/$", ""))
                .filter(path -> !NO_HOME.matcher(path).matches())
                .findFirst()
                .orElse(uid == 0 ? "/root" : "/home/mikan");

        if (host.uid() == 0 && !host.rootless()) {
            return new ContainerUser(
                    wanted, new MountAccess.Chowned(uid, gid), home, passwd(image.passwd(), uid, gid, home));
        }
        int ownUid = host.rootless() ? 0 : host.uid();
        int ownGid = host.rootless() ? 0 : host.gid();
        int runAs = chosen.isPresent() ? uid : ownUid;
        return new ContainerUser(
                runAs + ":" + ownGid,
                runAs == ownUid ? new MountAccess.AsOwner() : new MountAccess.ThroughGroup(),
                home,
                passwd(image.passwd(), runAs, ownGid, home));
    }

    private static int id(String name, Optional<Entry> entry, String kind) {
        if (entry.isPresent()) {
            return entry.get().id(2);
        }
        if (isId(name) || name.equals("root")) {
            return isId(name) ? Integer.parseInt(name) : 0;
        }
        throw new MikanException(
                MikanException.Kind.INVALID,
                "The image has no " + kind + " " + Text.quoted(name)
                        + ". Set sandbox.image.user to one that it has, or to numbers such as 1000:1000.");
    }

    private static boolean isId(String text) {
        return text.matches("\\d{1,10}") && Long.parseLong(text) <= Integer.MAX_VALUE;
    }

    /** The first line with this name or number. Both files keep the name first and the number third. */
    private static Optional<Entry> lookUp(String file, String name, int width) {
        List<String> lines = file.lines().toList();
        return IntStream.range(0, lines.size())
                .mapToObj(line -> new Entry(line, Arrays.asList(lines.get(line).split(":", -1))))
                .filter(entry ->
                        entry.fields().size() >= width && isId(entry.fields().get(2)))
                .filter(entry -> entry.fields().get(isId(name) ? 2 : 0).equals(name))
                .findFirst();
    }

    /** Adds or corrects the user's entry. Programs such as ssh need one, and prefer its home to {@code $HOME}. */
    private static Optional<String> passwd(String file, int uid, int gid, String home) {
        var lines = new ArrayList<>(file.lines().toList());
        Optional<Entry> entry = lookUp(file, String.valueOf(uid), 7);
        if (entry.isEmpty()) {
            String name = uid == 0 ? "root" : lookUp(file, "mikan", 7).isPresent() ? "mikan" + uid : "mikan";
            lines.add(name + ":x:" + uid + ":" + gid + "::" + home + ":/bin/sh");
        } else if (entry.get().fields().get(5).equals(home)) {
            return Optional.empty();
        } else {
            entry.get().fields().set(5, home);
            lines.set(entry.get().line(), String.join(":", entry.get().fields()));
        }
        return Optional.of(String.join("\n", lines) + "\n");
    }
}
