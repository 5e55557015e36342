package dev.mikan.backends.local;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.CgroupLimits;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The cgroup below which each sandbox of this process gets one of its own. No root is needed, in either of two cases:
 *
 * <ul>
 *   <li>mikan's own group is delegated to it, as in a service with {@code Delegate=yes}. A group with limited children
 *       may hold no process itself, so mikan moves into the child {@code mikan}.
 *   <li>mikan was started from a login or a terminal, and asks systemd for a {@link SystemdScope}.
 * </ul>
 *
 * <p>A service without delegation gets neither, because a scope would let sandboxes escape that service's own limits.
 */
final class CgroupTree implements AutoCloseable {
    private static final String LEAF = "mikan";
    private static final List<String> CONTROLLERS = List.of("cpu", "memory", "pids");

    /** With the id of the mikan process that made it. */
    private static final Pattern SANDBOX = Pattern.compile("sandbox-(\\d{1,10})-\\p{XDigit}+");

    private static final int MAX_MOVE_ROUNDS = 20;

    private final Cgroup root;
    private final Optional<SystemdScope> scope;

    private CgroupTree(Cgroup root, Optional<SystemdScope> scope) {
        this.root = root;
        this.scope = scope;
    }

    /** @throws IOException if there is no such group to be had. Its message has the cause and the fix. */
    static CgroupTree open(Map<String, String> environment) throws IOException {
        Cgroup own = Cgroup.of(ProcessHandle.current().pid())
                .orElseThrow(() -> new IOException("this machine does not use cgroup v2. Boot it with"
                        + " systemd.unified_cgroup_hierarchy=1, or use --sandbox=image:IMAGE."));
        Cgroup given = own.name().equals(LEAF) ? own.parent() : own;
        if (isDelegated(given)) {
            return prepare(given, Optional.empty());
        }
        if (!own.name().endsWith(".scope") || !own.limits().equals(Limits.NONE)) {
            throw new IOException("the cgroup " + Text.quoted(own.name()) + " is not delegated to mikan. Give its"
                    + " systemd unit Delegate=yes, and no ProtectControlGroups.");
        }
        SystemdScope scope = SystemdScope.start(environment);
        try {
            return prepare(scope.group(), Optional.of(scope));
        } catch (IOException e) {
            scope.close();
            throw e;
        }
    }

    private static boolean isDelegated(Cgroup group) throws IOException {
        if (!Files.isWritable(group.path().resolve("cgroup.subtree_control"))) {
            return false;
        }
        try {
            return Arrays.equals((byte[]) Files.getAttribute(group.path(), "user:delegate"), "1".getBytes(US_ASCII));
        } catch (IOException | IllegalArgumentException | UnsupportedOperationException unmarked) {
            // Before release 251, systemd only changes the owner.
            return !Bubblewrap.AS_ROOT
                    && !Files.getOwner(group.path())
                            .equals(Files.getOwner(group.parent().path()));
        }
    }

    private static CgroupTree prepare(Cgroup root, Optional<SystemdScope> scope) throws IOException {
        if (!List.of(root.read("cgroup.controllers").split(" ", -1)).containsAll(CONTROLLERS)) {
            throw new IOException(
                    "the cgroup " + Text.quoted(root.name()) + " lacks the cpu, memory or pids controller."
                            + " As root, run systemctl edit user@.service, and add Delegate=cpu memory pids under [Service].");
        }
        try {
            moveToLeaf(root);
            root.write("cgroup.subtree_control", "+" + String.join(" +", CONTROLLERS));
        } catch (IOException e) {
            throw new IOException(
                    "the cgroup " + Text.quoted(root.name()) + " could not be divided: " + Text.clause(e)
                            + ". Run mikan in a systemd unit of its own, with Delegate=yes.",
                    e);
        }
        removeAbandoned(root);
        return new CgroupTree(root, scope);
    }

    /** In rounds, because a process can fork while the others move. */
    private static void moveToLeaf(Cgroup root) throws IOException {
        Cgroup leaf = root.child(LEAF);
        Files.createDirectories(leaf.path());
        for (int round = 0; round < MAX_MOVE_ROUNDS && !root.processes().isEmpty(); round++) {
            for (String pid : root.processes()) {
                try {
                    leaf.write("cgroup.procs", pid);
                } catch (IOException ended) {
                    // If it is still there, the next step fails.
                }
            }
        }
    }

    private static void removeAbandoned(Cgroup root) {
        for (Path entry : PrivateFiles.entries(root.path())) {
            Matcher name = SANDBOX.matcher(String.valueOf(entry.getFileName()));
            if (name.matches()
                    && ProcessHandle.of(Long.parseLong(name.group(1))).isEmpty()) {
                new Cgroup(entry).remove();
            }
        }
    }

    /** The group that another mikan process made for its sandbox with this bubblewrap process. */
    static Optional<Cgroup> sandboxGroup(long pid) {
        return Cgroup.of(pid).filter(group -> SANDBOX.matcher(group.name()).matches());
    }

    /** Makes an empty group with these limits. */
    Cgroup create(String run, Limits limits) {
        Cgroup group = root.child("sandbox-" + ProcessHandle.current().pid() + "-" + run);
        try {
            // Whatever mikan's umask is, because under root the sandbox reads it as another user.
            Files.setPosixFilePermissions(
                    Files.createDirectory(group.path()), PosixFilePermissions.fromString("rwxr-xr-x"));
            group.write("pids.max", CgroupLimits.MAX_PROCESSES);
            group.setLimits(limits);
            return group;
        } catch (IOException | MikanException e) {
            group.remove();
            throw failure(e);
        }
    }

    /** Puts a child process into one of the groups, where all that it starts will be too. */
    void move(long pid, Cgroup group) {
        try {
            if (scope.isPresent()) {
                scope.get().attach(pid, group);
            } else {
                group.write("cgroup.procs", pid);
            }
            if (!Cgroup.of(pid).equals(Optional.of(group))) {
                throw new IOException("its first process stayed outside");
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private MikanException failure(Exception cause) {
        return new MikanException(
                MikanException.Kind.UNAVAILABLE,
                "Could not give a local sandbox its cgroup in " + this + ": " + Text.clause(cause)
                        + ". Start mikan again, and run mikan doctor.",
                cause);
    }

    @Override
    public void close() {
        scope.ifPresent(SystemdScope::close);
    }

    @Override
    public String toString() {
        return Text.line(root.name());
    }
}
