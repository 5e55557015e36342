package dev.mikan;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Arrows point down only; see docs/architecture.md. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("-tests.jar"))
            .importPackages("dev.mikan");

    private static final String FRONT_DOORS = "cli http mcp login audit wire";
    private static final String WRITTEN_ONCE =
            "runtime vault credentials conversation lifecycle files jobs transfer chat";
    private static final String BACK_ENDS = "host local docker cloudflare ssh kubernetes";
    private static final String GROUND = "backend shell settings state tar text workspace";

    private static String[] packages(String... groups) {
        return Stream.of(groups)
                .flatMap(Pattern.compile(" ")::splitAsStream)
                .map(name -> "dev.mikan." + name + "..")
                .toArray(String[]::new);
    }

    private static void forbid(String from, String... to) {
        noClasses()
                .that()
                .resideInAnyPackage(packages(from))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(packages(to))
                .check(PRODUCT);
    }

    @Test
    void everyPackageHasAPlace() {
        classes()
                .that()
                .resideOutsideOfPackage("dev.mikan")
                .should()
                .resideInAnyPackage(packages(FRONT_DOORS, WRITTEN_ONCE, BACK_ENDS, GROUND))
                .check(PRODUCT);
    }

    @Test
    void frontDoorsGoThroughThePublicApi() {
        forbid(FRONT_DOORS, WRITTEN_ONCE, BACK_ENDS, "shell workspace");
    }

    @Test
    void whatIsWrittenOnceKnowsNoBackEndAndNoFrontDoor() {
        forbid(WRITTEN_ONCE, BACK_ENDS, FRONT_DOORS);
        noClasses()
                .that()
                .resideInAnyPackage(packages(WRITTEN_ONCE, FRONT_DOORS))
                .should()
                .dependOnClassesThat()
                .haveNameMatching("dev\\.mikan\\.backend\\.Mode\\$.*")
                .check(PRODUCT);
    }

    @Test
    void aBackEndKnowsNothingAboveItAndNoOtherBackEnd() {
        Pattern.compile(" ")
                .splitAsStream(BACK_ENDS)
                .forEach(own -> forbid(
                        own,
                        WRITTEN_ONCE,
                        FRONT_DOORS,
                        BACK_ENDS.replace(own, "").replace("  ", " ").strip()));
        forbid(GROUND, WRITTEN_ONCE, FRONT_DOORS, BACK_ENDS);
    }

    @Test
    void noPackagesDependOnEachOtherInACircle() {
        slices().matching("dev.mikan.(*)..").should().beFreeOfCycles().check(PRODUCT);
    }
}
