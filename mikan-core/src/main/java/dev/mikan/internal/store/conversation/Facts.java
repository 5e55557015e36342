package dev.mikan.internal.store.conversation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.ConversationId;
import dev.mikan.Limits;
import dev.mikan.MikanException;
import dev.mikan.WorkspaceMount;
import dev.mikan.internal.egress.HostRule;
import dev.mikan.internal.store.settings.AllSettings;
import dev.mikan.internal.store.settings.Settings;
import dev.mikan.internal.util.Text;
import dev.mikan.spi.Machine;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is stored about a conversation, as {@code NAME=VALUE} lines.
 *
 * @param mount the mount mode chosen for it, if any
 * @param template the name of its template, if any
 * @param forkedName in a fork, the name under which its sandbox sees its directory, which is that of the original
 * @param networkLimit the only hosts that it may reach, if it is limited
 * @param run what holds only for one run of its machine
 * @param jobs whether a job may be running, so that an idle check must look
 * @param purged whether it was purged. Its claim on the key stays, since other processes may still rely on it.
 */
public record Facts(
        ConversationId id,
        Optional<WorkspaceMount> mount,
        Optional<String> template,
        Optional<String> forkedName,
        Optional<List<HostRule>> networkLimit,
        Run run,
        boolean jobs,
        boolean purged) {
    /**
     * One run of a machine.
     *
     * @param id the {@link Machine#run()} that the rest is true of
     * @param mount the mount mode that it was started with
     * @param sources identifies the files that were mounted
     * @param override limits that win over the settings
     */
    public record Run(String id, WorkspaceMount mount, String sources, Limits override, boolean boosted) {
        public static final Run NONE = new Run("", WorkspaceMount.PRIVATE, "", Limits.NONE, false);

        public boolean isRecorded() {
            return !id.isEmpty();
        }
    }

    static Facts fresh(ConversationId id) {
        return new Facts(
                id, Optional.empty(), Optional.empty(), Optional.empty(), Optional.empty(), Run.NONE, false, false);
    }

    static Facts purged(ConversationId id) {
        return new Facts(
                id, Optional.empty(), Optional.empty(), Optional.empty(), Optional.empty(), Run.NONE, false, true);
    }

    public Facts withTemplate(Optional<String> name) {
        return new Facts(id, mount, name, forkedName, networkLimit, run, jobs, purged);
    }

    public Facts withForkedName(Optional<String> name) {
        return new Facts(id, mount, template, name, networkLimit, run, jobs, purged);
    }

    public Facts withNetworkLimit(Optional<List<HostRule>> hosts) {
        return new Facts(id, mount, template, forkedName, hosts, run, jobs, purged);
    }

    /** How much of the workspace it sees. */
    public WorkspaceMount mountUnder(Settings settings) {
        return id.isTemporary() ? WorkspaceMount.PRIVATE : mount.orElse(settings.workspaceMount());
    }

    /** Its template's settings, with its network limit. It refuses if the template is gone. */
    public Settings settings(AllSettings all) {
        return all.require(template).withNetworkLimit(networkLimit);
    }

    /** Whether these settings were made for its present template and network limit. */
    public boolean matches(Settings settings) {
        return template.equals(settings.template())
                && networkLimit.equals(settings.egress().limit());
    }

    /** For a fork, which must not reach more than its original. */
    public Facts inheritingLimit(Facts original) {
        return original.networkLimit.isPresent() ? withNetworkLimit(original.networkLimit) : this;
    }

    /** Like {@link #settings}, but empty if the template is gone. */
    public Optional<Settings> findSettings(AllSettings all) {
        return all.find(template).map(found -> found.withNetworkLimit(networkLimit));
    }

    public Facts withMount(WorkspaceMount chosen) {
        return new Facts(id, Optional.of(chosen), template, forkedName, networkLimit, run, jobs, purged);
    }

    public Facts withRun(Run next) {
        return new Facts(id, mount, template, forkedName, networkLimit, next, jobs, purged);
    }

    public Facts withJobs(boolean possible) {
        return new Facts(id, mount, template, forkedName, networkLimit, run, possible, purged);
    }

    byte[] format() {
        var text = new StringBuilder("id=" + id + "\n");
        mount.ifPresent(chosen -> text.append("mount=" + chosen + "\n"));
        template.ifPresent(name -> text.append("template=" + name + "\n"));
        forkedName.ifPresent(name -> text.append("forkedName=" + name + "\n"));
        networkLimit.ifPresent(hosts -> text.append(
                hosts.stream().map(HostRule::toString).collect(Collectors.joining(",", "networkLimit=", "\n"))));
        text.append("run=" + run.id() + "\nrun.mount=" + run.mount() + "\nrun.sources=" + run.sources() + "\n");
        run.override().cpus().ifPresent(cpus -> text.append("run.cpus=" + Limits.formatCpus(cpus) + "\n"));
        run.override().memoryBytes().ifPresent(bytes -> text.append("run.memory=" + bytes + "\n"));
        text.append("run.boosted=" + run.boosted() + "\njobs=" + jobs + "\npurged=" + purged + "\n");
        return text.toString().getBytes(UTF_8);
    }

    static Facts parse(byte[] content, Path file) {
        var values = new HashMap<String, String>();
        for (String line : new String(content, UTF_8).split("\n", -1)) {
            int equals = line.indexOf('=');
            if (equals > 0) {
                values.put(line.substring(0, equals), line.substring(equals + 1));
            }
        }
        try {
            String cpus = values.get("run.cpus");
            String memory = values.get("run.memory");
            var override = new Limits(
                    cpus == null ? OptionalDouble.empty() : OptionalDouble.of(Double.parseDouble(cpus)),
                    memory == null ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(memory)));
            return new Facts(
                    new ConversationId(values.getOrDefault("id", "")),
                    Optional.ofNullable(values.get("mount")).map(WorkspaceMount::valueOf),
                    Optional.ofNullable(values.get("template")),
                    Optional.ofNullable(values.get("forkedName")),
                    Optional.ofNullable(values.get("networkLimit")).map(Facts::parseHosts),
                    new Run(
                            values.getOrDefault("run", ""),
                            WorkspaceMount.valueOf(values.getOrDefault("run.mount", "PRIVATE")),
                            values.getOrDefault("run.sources", ""),
                            override,
                            Boolean.parseBoolean(values.get("run.boosted"))),
                    Boolean.parseBoolean(values.get("jobs")),
                    Boolean.parseBoolean(values.get("purged")));
        } catch (IllegalArgumentException | MikanException e) {
            throw unusable(file, "is damaged", e);
        }
    }

    private static List<HostRule> parseHosts(String line) {
        return line.isEmpty()
                ? List.of()
                : Stream.of(line.split(",", -1)).map(HostRule::parse).toList();
    }

    static MikanException unusable(Path file, String fault, @Nullable Throwable cause) {
        return new MikanException(
                MikanException.Kind.STORAGE,
                Text.line(file.toString()) + " " + fault
                        + ". Restore it, or write into it the line id=ID for the conversation that owns it.",
                cause);
    }
}
