import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.filter.JavadocLikePackageFilter;
import japicmp.model.AccessModifier;
import japicmp.model.JApiClass;
import japicmp.model.JApiCompatibility;
import japicmp.model.JApiCompatibilityChange;
import japicmp.model.JApiCompatibilityChangeType;
import japicmp.model.JApiMethod;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import javassist.CtClass;

/**
 * Prints each change to the package dev.mikan that would break a caller's source or binary, one a line. Its arguments
 * are the lib directories of a release and of a later build.
 *
 * <p>japicmp finds the changes. Two rules come from the package's Javadoc: an interface may gain abstract methods
 * unless it is a FunctionalInterface, and a sealed type gains no subtype.
 */
final class CompareApi {
    private static final Set<JApiCompatibilityChangeType> ADDED_ABSTRACT_METHOD = Set.of(
            JApiCompatibilityChangeType.METHOD_ADDED_TO_INTERFACE,
            JApiCompatibilityChangeType.METHOD_ABSTRACT_ADDED_IN_IMPLEMENTED_INTERFACE);

    public static void main(String[] arguments) {
        List<JApiClass> types = compare(new File(arguments[0]), new File(arguments[1]));
        if (types.stream().noneMatch(type -> type.getOldClass().isPresent())) {
            throw new IllegalStateException("The release has no class in dev.mikan, so nothing was compared.");
        }
        for (JApiClass type : types) {
            type.getOldClass().ifPresent(released -> printBreaks(type, released));
            printIfAddedToSealedType(type, types);
        }
    }

    private static List<JApiClass> compare(File releasedLib, File currentLib) {
        var options = new JarArchiveComparatorOptions();
        options.setAccessModifier(AccessModifier.PROTECTED);
        options.getFilters().getIncludes().add(new JavadocLikePackageFilter("dev.mikan", true));
        options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
        options.setOldClassPath(jars(releasedLib));
        options.setNewClassPath(jars(currentLib));
        return new JarArchiveComparator(options).compare(core(releasedLib), core(currentLib));
    }

    private static List<String> jars(File lib) {
        return Arrays.stream(lib.listFiles()).map(File::getPath).toList();
    }

    private static JApiCmpArchive core(File lib) {
        return new JApiCmpArchive(lib.listFiles((directory, name) -> name.startsWith("mikan-core-"))[0], "0");
    }

    private static void printBreaks(JApiClass type, CtClass released) {
        String name = type.getFullyQualifiedName();
        boolean mayGainMethods = released.isInterface() && !released.hasAnnotation(FunctionalInterface.class);
        print(name, type, mayGainMethods);
        print(name + "'s superclass", type.getSuperclass(), mayGainMethods);
        type.getInterfaces().forEach(it -> print(name + " as " + it.getFullyQualifiedName(), it, mayGainMethods));
        type.getConstructors().forEach(it -> print("new " + name, it, mayGainMethods));
        type.getMethods().forEach(it -> print(name + "." + it.getName() + "()", it, mayGainMethods));
        type.getFields().forEach(it -> print(name + "." + it.getName(), it, mayGainMethods));
        type.getMethods().forEach(it -> printIfGenericsChanged(name, it));
    }

    /** japicmp lets a method that returned {@code List<A>} return {@code List<B>}. */
    private static void printIfGenericsChanged(String type, JApiMethod method) {
        if (method.getOldMethod().isPresent() && method.getNewMethod().isPresent()) {
            String released = method.getOldMethod().get().getGenericSignature();
            if (!Objects.equals(released, method.getNewMethod().get().getGenericSignature())) {
                System.out.println(type + "." + method.getName() + "(): its generic types changed");
            }
        }
    }

    private static void print(String name, JApiCompatibility element, boolean mayGainMethods) {
        for (JApiCompatibilityChange change : element.getCompatibilityChanges()) {
            boolean breaks = ADDED_ABSTRACT_METHOD.contains(change.getType())
                    ? !mayGainMethods
                    : !change.isBinaryCompatible() || !change.isSourceCompatible();
            if (breaks) {
                System.out.println(name + ": " + change.getType());
            }
        }
    }

    /** A new subtype breaks every switch that covers the sealed type with no default. japicmp does not report it. */
    private static void printIfAddedToSealedType(JApiClass type, List<JApiClass> types) {
        List<String> added = supertypes(type.getNewClass().orElse(null));
        added.removeAll(supertypes(type.getOldClass().orElse(null)));
        types.stream()
                .flatMap(other -> other.getOldClass().stream())
                .filter(other -> added.contains(other.getName()) && other.getAttribute("PermittedSubclasses") != null)
                .forEach(sealed -> System.out.println(
                        type.getFullyQualifiedName() + ": added to the sealed " + sealed.getName()));
    }

    private static List<String> supertypes(CtClass type) {
        var names = new ArrayList<String>();
        if (type != null) {
            names.add(type.getClassFile2().getSuperclass());
            names.addAll(List.of(type.getClassFile2().getInterfaces()));
        }
        return names;
    }
}
