package dev.mikan.internal.store.vault;

import dev.mikan.OAuthGrant;
import dev.mikan.SecretMask;
import dev.mikan.Vault;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** A vault that is looked up anew for each call, because which one it is, or whether it may be used, can change. */
class ForwardingVault implements Vault {
    private final Supplier<StoredVault> current;

    /** Another id took the key between the look and the change, which has not begun. This id now has its own. */
    static final class KeyTaken extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    ForwardingVault(Supplier<StoredVault> current) {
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
        store(vault -> vault.putEnv(name, value));
    }

    @Override
    public void putEnv(Map<String, String> variables) {
        store(vault -> vault.putEnv(variables));
    }

    @Override
    public void putEnv(Map<String, String> variables, Map<String, List<String>> hosts) {
        store(vault -> vault.putEnv(variables, hosts));
    }

    @Override
    public Map<String, List<String>> hosts() {
        return current.get().hosts();
    }

    @Override
    public boolean removeEnv(String name) {
        return change(vault -> vault.removeEnv(name));
    }

    @Override
    public List<String> importEnv(byte[] content, String source) {
        return change(vault -> vault.importEnv(content, source));
    }

    @Override
    public List<StoredFile> files() {
        return current.get().files();
    }

    @Override
    public void putFile(String name, byte[] content) {
        store(vault -> vault.putFile(name, content));
    }

    @Override
    public void putFile(String name, byte[] content, String target) {
        store(vault -> vault.putFile(name, content, target));
    }

    @Override
    public PlacedFile placeFile(String name, byte[] content, String target) {
        return change(vault -> vault.placeFile(name, content, target));
    }

    @Override
    public void putGrant(OAuthGrant grant, List<String> hosts) {
        store(vault -> vault.putGrant(grant, hosts));
    }

    @Override
    public boolean removeFile(String name) {
        return change(vault -> vault.removeFile(name));
    }

    @Override
    public SecretMask mask() {
        return current.get().mask();
    }

    private void store(Consumer<Vault> work) {
        var unused = change(vault -> {
            work.accept(vault);
            return true;
        });
    }

    private <T> T change(Function<Vault, T> work) {
        try {
            return work.apply(current.get());
        } catch (KeyTaken e) {
            return work.apply(current.get());
        }
    }
}
