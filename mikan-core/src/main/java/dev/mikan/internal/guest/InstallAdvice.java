package dev.mikan.internal.guest;

import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Recognises, in a command's output, a package manager that the sandbox stopped, and says what would work. */
public final class InstallAdvice {
    /** As apt, dpkg, dnf, apk and sudo say it. */
    private static final Pattern NOT_ROOT = Pattern.compile("are you root\\?|superuser privilege"
            + "|/var/lib/apt/lists/\\S{1,20} .{0,40}\\(13: Permission denied\\)"
            + "|Unable to (lock database|open log): Permission denied"
            + "|sudo: The \"no new privileges\" flag is set");

    /** dpkg's own summary counts, because the cause may be far above it. */
    private static final Pattern NO_CAPABILITY =
            Pattern.compile("/usr/bin/dpkg returned an error|dpkg: error processing"
                    + "|(useradd|groupadd): failure while writing|cpio: (chown|cap_set_file)"
                    + "|[Ff]ailed to set ownership|errors? updating directory permissions"
                    + "|(changing (ownership|group) of|preserve ownership|chown:|set ?groups|sudo:)"
                    + ".{0,300}Operation not permitted");

    private static final Pattern NO_DATABASE =
            Pattern.compile("List directory /var/lib/apt/lists/partial is missing|cannot create the dpkg database");

    private InstallAdvice() {}

    /** For a container or a pod, where {@code image.install} or {@code image.user} may help. */
    public static Optional<String> inImage(String output, Supplier<SystemOptions> options) {
        if (NOT_ROOT.matcher(output).find()) {
            return Optional.of("System packages need root, and sudo cannot work in this sandbox. Install under the home"
                    + " directory, or ask the operator to set sandbox.image.user to \"0\""
                    + (options.get().install() ? "." : " and sandbox.image.install to true."));
        }
        if (NO_CAPABILITY.matcher(output).find() && !options.get().install()) {
            return Optional.of(
                    "This sandbox cannot change a file's owner or switch users, as sudo and some packages do."
                            + " If that is what failed, ask the operator to set sandbox.image.install to true. A package that"
                            + " failed can hold up others until it is removed.");
        }
        return Optional.empty();
    }

    /** For a sandbox that sees the host's system, read-only. */
    public static Optional<String> onReadOnlySystem(String output) {
        return NOT_ROOT.matcher(output).find() || NO_DATABASE.matcher(output).find()
                ? Optional.of("This sandbox's system is the host's, and read-only. Install under the home directory, as"
                        + " pip and npm install -g do, or ask the operator to install the package on the host.")
                : Optional.empty();
    }
}
