package dev.mikan.backends.local;

import static java.util.Objects.requireNonNull;

import dev.mikan.internal.guest.shell.ProcessChannel;
import dev.mikan.spi.FileAccess;
import dev.mikan.spi.Placement;
import dev.mikan.spi.ShellConnector;
import java.io.IOException;
import java.nio.file.Path;

/** Reaches a conversation's files with a helper on the host, as mikan's own user, to whom they all belong. */
record LocalFiles(Path workspace, Placement placement, Path scratch) implements FileAccess {
    @Override
    public Place directory() {
        return new Place(workspace.toString(), placement.directoryName());
    }

    @Override
    public Place home() {
        return new Place(requireNonNull(placement.home().getParent()).toString(), placement.key());
    }

    @Override
    public ShellConnector.Channel openHelper(ShellConnector.Receiver receiver) throws IOException {
        // The file is kept for the next helper, since one that finishes or undoes work must start on a full disk too.
        Process helper = HelperProgram.start(
                new ProcessBuilder(HelperProgram.write(program()).toString(), "trees").directory(scratch.toFile()));
        return ProcessChannel.over(
                helper.getOutputStream(), helper.getInputStream(), helper.getErrorStream(), receiver);
    }

    private Path program() {
        return scratch.resolve("mikan-trees");
    }

    @Override
    public void close() {
        var unused = program().toFile().delete();
    }
}
