package dev.mikan.bench;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** The entry point of scripts/bench. */
public final class Bench {
    private static final Map<String, Supplier<Scenario>> SCENARIOS = new LinkedHashMap<>();

    /** Pieces of a scenario, for tuning. They run only when they are named. */
    private static final Map<String, Supplier<Scenario>> PARTS = new LinkedHashMap<>();

    static {
        SCENARIOS.put("commands", CommandsScenario::new);
        SCENARIOS.put("local", LocalScenario::new);
        SCENARIOS.put("spares", SparesScenario::new);
        SCENARIOS.put("density", DensityScenario::new);
        SCENARIOS.put("kubernetes", KubernetesScenario::new);
        SCENARIOS.put("api", ApiScenario::new);
        SCENARIOS.put("e2b", E2bScenario::new);
        SCENARIOS.put("terminal", TerminalScenario::new);
        SCENARIOS.put("preview", PreviewScenario::new);
        SCENARIOS.put("snapshot", () -> new SnapshotScenario("local"));
        PARTS.put("snapshot:image", () -> new SnapshotScenario("image:" + Tools.BUSYBOX));
        SCENARIOS.put("floor", FloorScenario::new);
        SCENARIOS.put("scale", ScaleScenario::new);
        SCENARIOS.put("ssh", SshScenario::new);
        SCENARIOS.put("gateway", () -> new GatewayScenario(GatewayScenario.Part.values()));
        for (GatewayScenario.Part part : GatewayScenario.Part.values()) {
            PARTS.put("gateway:" + part.label(), () -> new GatewayScenario(part));
        }
    }

    private Bench() {}

    public static void main(String[] arguments) throws Exception {
        String name = arguments[arguments.length - 1];
        Supplier<Scenario> scenario = SCENARIOS.getOrDefault(name, PARTS.get(name));
        if (name.equals("--list")) {
            SCENARIOS.keySet().forEach(System.out::println);
        } else if (scenario == null) {
            System.err.println("There is no scenario '" + name + "'. Choose from " + SCENARIOS.keySet()
                    + ", or a part from " + PARTS.keySet() + ".");
            System.exit(2);
        } else if (arguments[0].equals("--rigs")) {
            scenario.get().rigs().forEach(System.out::println);
        } else {
            var report = new Report(name);
            scenario.get().run(Tools.scratch(name), report);
            System.exit(report.allMet() ? 0 : 1);
        }
    }
}
