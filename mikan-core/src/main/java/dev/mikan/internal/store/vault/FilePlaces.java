package dev.mikan.internal.store.vault;

import dev.mikan.MikanException;
import dev.mikan.Vault.PlacedFile;
import dev.mikan.Vault.StoredFile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Chooses the names of files that are known by their targets. Two files may both be called {@code config}. */
final class FilePlaces {
    /** Nobody means one of these as a file. */
    private static final Set<String> DIRECTORIES = Set.of(
            "~",
            "~/.aws",
            "~/.azure",
            "~/.cargo",
            "~/.config",
            "~/.config/gcloud",
            "~/.config/gh",
            "~/.config/gws",
            "~/.docker",
            "~/.gnupg",
            "~/.gradle",
            "~/.kube",
            "~/.m2",
            "~/.ssh",
            "/etc",
            "/tmp");

    private final Map<String, String> namesByTarget = new HashMap<>();

    FilePlaces(List<CredentialFile> stored) {
        stored.forEach(file -> namesByTarget.put(file.target(), file.name()));
    }

    /** See {@link dev.mikan.Vault#placeFile}. */
    PlacedFile place(String name, String target) {
        String path = target.replaceFirst("^\\$(HOME|\\{HOME\\})(?=/|$)", "~");
        if (!path.isEmpty() && isDirectory(path)) {
            path += "/";
        }
        String wanted = name.isEmpty() ? path.substring(path.lastIndexOf('/') + 1) : name;
        if (wanted.isEmpty()) {
            throw new MikanException(
                    MikanException.Kind.INVALID,
                    "The file needs a name, or a path that ends in one, such as ~/.ssh/id_ed25519.");
        }
        String checked = path.isEmpty()
                ? FileNames.defaultTarget(FileNames.checkName(wanted))
                : FileNames.checkTarget(path, name.isEmpty() ? wanted : FileNames.checkName(wanted));
        boolean replaced = namesByTarget.containsKey(checked);
        return new PlacedFile(new StoredFile(FileNames.checkName(nameFor(wanted, checked)), checked), replaced);
    }

    private boolean isDirectory(String path) {
        return DIRECTORIES.contains(path)
                || namesByTarget.keySet().stream().anyMatch(other -> other.startsWith(path + "/"));
    }

    /** The name of the file at this target, or else a free one: the wanted one, the target's path, or a numbered one. */
    String nameFor(String wanted, String target) {
        String name = namesByTarget.get(target);
        if (name == null) {
            name = isFree(wanted) ? wanted : target.substring(target.indexOf('/') + 1);
            for (int number = 2; !isFree(name); number++) {
                name = number + "-" + wanted.replace('/', '-');
            }
            namesByTarget.put(target, name);
        }
        return name;
    }

    /** Letter case does not count, because on some file systems it does not. */
    private boolean isFree(String name) {
        return !FileNames.isReserved(name)
                && namesByTarget.values().stream()
                        .noneMatch(taken -> FileNames.clash(taken, name) || taken.equalsIgnoreCase(name));
    }
}
