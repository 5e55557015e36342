package dev.mikan;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each layer depends only on those below it; see docs/architecture.md. */
class ArchitectureTest {
    static {
        // The rules go by the names of the libraries' classes, and reading those classes takes long.
        ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
    }

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("-tests.jar"))
            .importPackages("dev.mikan");

    private static final String APP = "dev.mikan.app..";
    private static final String TOOLS = "dev.mikan.tools..";
    private static final String RUNTIME = "dev.mikan.internal.runtime..";
    private static final String LIFECYCLE = "dev.mikan.internal.lifecycle..";
    private static final String GUEST = "dev.mikan.internal.guest..";
    private static final String STORE = "dev.mikan.internal.store..";
    private static final String STATE = "dev.mikan.internal.store.state";
    private static final String BACKENDS = "dev.mikan.backends..";
    private static final String EGRESS = "dev.mikan.internal.egress";
    private static final String GATEWAY = "dev.mikan.gateway..";
    private static final String SPI = "dev.mikan.spi";
    private static final String UTIL = "dev.mikan.internal.util..";

    /** Besides these, a layer may use itself, the public API and other people's libraries. */
    private static void mayUse(String layer, String... below) {
        String[] allowed =
                Stream.concat(Stream.of(layer, "dev.mikan"), Stream.of(below)).toArray(String[]::new);
        classes()
                .that()
                .resideInAPackage(layer)
                .should()
                .onlyDependOnClassesThat(JavaClass.Predicates.resideInAnyPackage(allowed)
                        .or(JavaClass.Predicates.resideOutsideOfPackage("dev.mikan..")))
                .check(PRODUCT);
    }

    @Test
    void everyPackageIsInALayer() {
        classes()
                .should()
                .resideInAnyPackage(
                        "dev.mikan", APP, TOOLS, RUNTIME, LIFECYCLE, GUEST, STORE, BACKENDS, EGRESS, GATEWAY, SPI, UTIL)
                .check(PRODUCT);
    }

    @Test
    void theFrontDoorsGoThroughThePublicApi() {
        mayUse(APP, TOOLS, STATE, UTIL);
        mayUse(TOOLS, STATE, UTIL);
    }

    @Test
    void theMiddleKnowsNoBackEndAndNothingAboveIt() {
        mayUse(RUNTIME, LIFECYCLE, GUEST, STORE, EGRESS, SPI, UTIL);
        mayUse(LIFECYCLE, STORE, SPI, UTIL);
        mayUse(GUEST, STORE, EGRESS, SPI, UTIL);
        mayUse(STORE, EGRESS, SPI, UTIL);
    }

    @Test
    void aBackEndKnowsNothingAboveItAndNoOtherBackEnd() {
        mayUse(
                BACKENDS,
                "dev.mikan.internal.guest",
                "dev.mikan.internal.guest.shell",
                "dev.mikan.internal.guest.relay",
                STATE,
                SPI,
                UTIL);
        slices().matching("dev.mikan.backends.(*)..")
                .should()
                .notDependOnEachOther()
                .check(PRODUCT);
    }

    @Test
    void theSeamAndTheHelpersStandAlone() {
        mayUse(UTIL);
        mayUse(SPI, UTIL);
        mayUse(EGRESS, SPI, UTIL);
        mayUse(GATEWAY, EGRESS, STATE, UTIL);
    }

    /** {@code OwnUser} says why. */
    @Test
    void oneClassAsksTheSystemForTheUsersIds() {
        noClasses()
                .that()
                .doNotHaveSimpleName("OwnUser")
                .should()
                .dependOnClassesThat()
                .haveFullyQualifiedName("com.sun.security.auth.module.UnixSystem")
                .check(PRODUCT);
    }

    @Test
    void noTwoClassesHaveOneName() {
        assertThat(PRODUCT.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info")))
                .doesNotHaveDuplicates();
    }

    @Test
    void noPackagesDependOnEachOtherInACircle() {
        slices().matching("dev.mikan.*.(**)").should().beFreeOfCycles().check(PRODUCT);
    }
}
