package dev.mikan.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mikan.Capability;
import dev.mikan.Command;
import dev.mikan.MikanException;
import dev.mikan.Outcome;
import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.Sandboxes;
import dev.mikan.internal.store.state.PrivateFiles;
import dev.mikan.internal.util.Hex;
import dev.mikan.testing.ChildJvm;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** What a mode tells the contract suite, and what all of the suite's cases use. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class ContractBase {
    protected static final Duration TIMEOUT = Duration.ofSeconds(90);

    protected Sandboxes sandboxes;
    protected Path workspace;
    protected Path state;

    private final Queue<String> idle = new ConcurrentLinkedQueue<>();
    private static final ThreadLocal<List<String>> BORROWED = ThreadLocal.withInitial(ArrayList::new);
    private final AtomicInteger conversations = new AtomicInteger();

    /** Sets the mode, and the environment that it needs. {@link #workspace} and {@link #state} are set by then. */
    protected abstract void configure(Sandboxes.Builder builder) throws Exception;

    /** Ends the sandbox from outside, as a crash would. A command is running in it. */
    protected abstract void killSandbox(Sandbox sandbox) throws Exception;

    /** The content of settings.json. */
    protected String settings() {
        return "{}";
    }

    /** Whether all conversations have one vault. */
    protected boolean hasCommonVault() {
        return false;
    }

    /** Whether the working directory outlasts {@link #killSandbox}. */
    protected boolean keepsFilesWhenKilled() {
        return true;
    }

    /** Runs last, after managed sandboxes are removed and mikan is closed. */
    protected void cleanUp() throws Exception {}

    @BeforeAll
    void openSandboxes(@TempDir Path directory) throws Exception {
        workspace = directory.resolve("workspace");
        state = PrivateFiles.createDirectories(directory.resolve("state"));
        Files.writeString(state.resolve("settings.json"), settings());
        sandboxes = open();
    }

    @AfterEach
    void returnConversations() {
        idle.addAll(BORROWED.get());
        BORROWED.remove();
    }

    @AfterAll
    void closeSandboxes() throws Exception {
        if (sandboxes == null) {
            return;
        }
        try (Sandboxes open = sandboxes) {
            if (can(Capability.LIFECYCLE)) {
                open.list().parallelStream()
                        .forEach(
                                status -> open.conversation(status.id().value()).purge());
            }
        } finally {
            cleanUp();
        }
    }

    /** Another mikan on the same state directory. */
    protected Sandboxes open() throws Exception {
        Sandboxes.Builder builder = Sandboxes.builder().workspace(workspace).stateDirectory(state);
        configure(builder);
        return builder.open();
    }

    /** The variables that {@link #configure} sets. */
    Map<String, String> neededEnvironment() throws Exception {
        var environment = new HashMap<String, String>();
        configure((Sandboxes.Builder) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Sandboxes.Builder.class}, (builder, method, values) -> {
                    if (method.getName().equals("environment")) {
                        ((Map<?, ?>) values[0])
                                .forEach((name, value) -> environment.put((String) name, (String) value));
                    }
                    return builder;
                }));
        return environment;
    }

    /** Starts a process whose {@code main} calls {@link #openInAnotherMikan}, and has its own arguments from index 3. */
    Process startAnotherMikan(Class<?> main, String... arguments) throws Exception {
        var command = new ArrayList<>(ChildJvm.command("128m", main, sandboxes.mode(), workspace, state));
        command.addAll(List.of(arguments));
        var process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        process.environment().putAll(neededEnvironment());
        return process.start();
    }

    static Sandboxes openInAnotherMikan(String[] arguments) {
        return Sandboxes.builder()
                .mode(arguments[0])
                .workspace(Path.of(arguments[1]))
                .stateDirectory(Path.of(arguments[2]))
                .open();
    }

    protected boolean can(Capability capability) {
        return sandboxes.capabilities().contains(capability);
    }

    /** A conversation that no other test is using now. An earlier one may have: starting a sandbox can be slow. */
    protected Sandbox sandbox() {
        String id = Objects.requireNonNullElseGet(idle.poll(), () -> "C" + conversations.incrementAndGet());
        BORROWED.get().add(id);
        return sandboxes.conversation(id);
    }

    /** A file name that no other test has, since in some modes all conversations start in one directory. */
    protected static String unique() {
        return "t" + Hex.random(6);
    }

    /** The stdout of a script that must succeed in silence. */
    protected static String output(Sandbox sandbox, String script) {
        return output(sandbox, Command.of(script));
    }

    protected static String output(Sandbox sandbox, Command command) {
        Result result = sandbox.run(command);
        assertThat(result.stderr()).isEmpty();
        assertThat(result.outcome()).isEqualTo(new Outcome.Exited(0));
        return result.stdout();
    }

    /** Which of the process ids in a guest's file still run. Zombies do not count. */
    protected static List<String> living(Sandbox sandbox, String pidFile) {
        return output(
                        sandbox,
                        "for p in $(cat " + pidFile + "); do s=$(cat /proc/$p/stat 2>/dev/null) || continue;"
                                + " case ${s##*) } in Z*) ;; *) echo $p;; esac; done")
                .lines()
                .toList();
    }

    protected static void eventually(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .until(condition);
    }

    protected static void awaitFile(Sandbox sandbox, String path) {
        eventually(() -> sandbox.run("test -s " + path).succeeded());
    }

    protected static void assertRefused(MikanException.Kind kind, String words, Runnable action) {
        assertThatThrownBy(action::run)
                .isInstanceOfSatisfying(
                        MikanException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContaining(words);
    }

    protected static byte[] randomBytes(int count) {
        var bytes = new byte[count];
        new Random(count).nextBytes(bytes);
        return bytes;
    }
}
