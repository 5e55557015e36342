package dev.mikan.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.Capability;
import dev.mikan.MikanException.Kind;
import dev.mikan.Sandbox;
import dev.mikan.SandboxFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;

/** Push and pull in every mode that has them. */
public abstract class TransferContract extends FileContract {
    /** The check of {@link Capability#TRANSFER}. */
    void aTreeIsPushedAndPulledWithItsModesAndLinksOrThatIsRefusedByName() throws IOException {
        Sandbox sandbox = sandbox();
        String name = unique();
        if (!can(Capability.TRANSFER)) {
            assertRefused(
                    Kind.UNSUPPORTED,
                    "push needs firecracker:, cloudflare:",
                    () -> sandbox.files().push(name));
            assertRefused(
                    Kind.UNSUPPORTED,
                    "pull needs firecracker:, cloudflare:",
                    () -> sandbox.files().pull(name));
            return;
        }
        Path counterpart = sandbox.workingDirectory().equals("/workspace")
                ? workspace
                : workspace.resolve(sandbox.id().value());
        Path tree = Files.createDirectories(counterpart.resolve(name));
        byte[] data = randomBytes(3 << 20);
        Files.write(tree.resolve("蜜柑 data"), data);
        Files.writeString(tree.resolve("run"), "#!/bin/sh\necho ran\n");
        Files.setPosixFilePermissions(tree.resolve("run"), PosixFilePermissions.fromString("rwxr-xr--"));
        Files.createSymbolicLink(tree.resolve("link"), Path.of("run"));

        assertThat(sandbox.files().push(name)).isEqualTo(new SandboxFiles.Transfer(3, data.length + 19, List.of()));
        assertThat(output(sandbox, "cd " + name + " && ./link && readlink link && stat -c %a run"))
                .isEqualTo("ran\nrun\n754\n");

        output(sandbox, "cp -pPR " + name + " " + name + "-copy");
        assertThat(sandbox.files().pull(name + "-copy").files()).isEqualTo(3);
        Path copy = counterpart.resolve(name + "-copy");
        assertThat(Files.readAllBytes(copy.resolve("蜜柑 data"))).isEqualTo(data);
        assertThat(Files.readSymbolicLink(copy.resolve("link"))).hasToString("run");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(copy.resolve("run"))))
                .isEqualTo("rwxr-xr--");
    }
}
