package dev.mikan.vault;

import dev.mikan.SecretMask;
import dev.mikan.Vault;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The vault of an id that may have no key yet. Looking at it must not take a key that another spelling of the id has its
 * credentials under, so each call asks anew which vault the id would get.
 */
final class UnclaimedVault implements Vault {
    private final Supplier<StoredVault> current;

    UnclaimedVault(Supplier<StoredVault> current) {
        this.current = current;
    }

    @Override
    public String name() {
        return current.get().name();
    }

    @Override
    public List<String> envNames() {
        return current.get().envNames();
    }

    @Override
    public void putEnv(String name, String value) {
        current.get().putEnv(name, value);
    }

    @Override
    public void putEnv(Map<String, String> variables) {
        current.get().putEnv(variables);
    }

    @Override
    public boolean removeEnv(String name) {
        return current.get().removeEnv(name);
    }

    @Override
    public List<String> importEnv(byte[] content, String source) {
        return current.get().importEnv(content, source);
    }

    @Override
    public List<StoredFile> files() {
        return current.get().files();
    }

    @Override
    public void putFile(String name, byte[] content) {
        current.get().putFile(name, content);
    }

    @Override
    public void putFile(String name, byte[] content, String target) {
        current.get().putFile(name, content, target);
    }

    @Override
    public boolean removeFile(String name) {
        return current.get().removeFile(name);
    }

    @Override
    public SecretMask mask() {
        return current.get().mask();
    }
}
