package dev.mikan.internal.lifecycle.snapshots;

import dev.mikan.internal.store.conversation.Facts;
import java.util.Optional;

/**
 * What is stored while work on a conversation's snapshots is unfinished, for whoever has to finish it.
 *
 * @param forkedName present if the work makes this conversation a fork
 * @param template that fork's
 * @param where see {@link SnapshotContext#where}
 */
record RecoveryNote(Optional<String> forkedName, Optional<String> template, String where) {
    static RecoveryNote plain(String where) {
        return new RecoveryNote(Optional.empty(), Optional.empty(), where);
    }

    static RecoveryNote parse(String text) {
        String[] lines = text.split("\n", 3);
        return lines.length < 3 ? plain("") : new RecoveryNote(nonEmpty(lines[0]), nonEmpty(lines[1]), lines[2]);
    }

    private static Optional<String> nonEmpty(String line) {
        return line.isEmpty() ? Optional.empty() : Optional.of(line);
    }

    String format() {
        return forkedName.orElse("") + "\n" + template.orElse("") + "\n" + where;
    }

    Facts applyTo(Facts facts) {
        return forkedName.isEmpty() ? facts : facts.withForkedName(forkedName).withTemplate(template);
    }
}
