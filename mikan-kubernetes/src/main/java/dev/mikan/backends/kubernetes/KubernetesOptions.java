package dev.mikan.backends.kubernetes;

import dev.mikan.internal.guest.SystemOptions;
import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The settings of {@code kubernetes:}. They are read at every start of mikan, so this class uses nothing of fabric8. */
record KubernetesOptions(
        Optional<String> namespace,
        Optional<String> storageClass,
        String storageSize,
        Optional<String> sharedClaim,
        boolean sharedReadOnly,
        Optional<String> user,
        Optional<String> runtimeClass,
        Map<String, String> nodeSelector,
        List<Toleration> tolerations,
        List<String> pullSecrets,
        SystemOptions system) {

    private static final Function<String, String> OBJECT_NAME =
            SettingValues.matching("[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?");

    /** A pod's toleration, with Kubernetes' own field names. */
    record Toleration(
            Optional<String> key,
            Optional<String> operator,
            Optional<String> value,
            Optional<String> effect,
            Optional<Long> tolerationSeconds) {}

    static KubernetesOptions read(SettingsSection section) {
        section.refuseInTemplate("kubernetes.namespace");
        return new KubernetesOptions(
                objectName(section, "namespace", "mikan"),
                objectName(section, "storageClass", "standard"),
                section.scalar(
                                "kubernetes.storageSize",
                                "a Kubernetes quantity with its unit, such as \"5Gi\"",
                                SettingValues.matching("(?=.*[1-9])\\d+(\\.\\d+)?[MGTP]i?"))
                        .orElse("1Gi"),
                objectName(section, "sharedClaim", "mikan-shared"),
                section.flag("image.sharedReadOnly"),
                section.scalar(
                        "image.user", "a user and an optional group, such as \"1000:1000\"", Function.identity()),
                objectName(section, "runtimeClass", "gvisor"),
                section.map("kubernetes.nodeSelector", "labels, such as {\"pool\": \"sandboxes\"}"),
                section.objects(
                        "kubernetes.tolerations",
                        "a list such as [{\"key\": \"sandbox\", \"operator\": \"Exists\", \"effect\": \"NoSchedule\"}]",
                        KubernetesOptions::toleration),
                section.list("kubernetes.pullSecrets", "a list of secrets' names, such as [\"registry\"]", OBJECT_NAME),
                SystemOptions.read(section));
    }

    /** Whether {@code image.user} names a user other than root. Without it, only the node knows the image's. */
    boolean namesOrdinaryUser() {
        return user.filter(ids -> !ids.matches("0+(:.*)?")).isPresent();
    }

    private static Optional<String> objectName(SettingsSection section, String key, String example) {
        return section.scalar("kubernetes." + key, "a lower-case name, such as \"" + example + "\"", OBJECT_NAME);
    }

    private static Toleration toleration(SettingsSection item) {
        return new Toleration(
                item.scalar("key", "text", Function.identity()),
                item.scalar("operator", "Equal or Exists", SettingValues.matching("Equal|Exists")),
                item.scalar("value", "text", Function.identity()),
                item.scalar(
                        "effect", "a taint's effect", SettingValues.matching("NoSchedule|PreferNoSchedule|NoExecute")),
                item.scalar("tolerationSeconds", "a whole number", Long::valueOf));
    }
}
