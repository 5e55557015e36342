package dev.mikan;

import java.util.List;

/** All the vaults of a state directory. */
public interface Vaults {
    /** The vault that this conversation's commands get. In {@code container:} all conversations have the same one. */
    Vault conversation(String id);

    /** A shared profile. It comes to exist when it is created or first written to. */
    Vault shared(String name);

    /** The names of the shared profiles, sorted. */
    List<String> sharedNames();

    /** Creates an empty profile, and refuses if there is one of that name. */
    Vault createShared(String name);

    /** Returns whether the profile was there. Copies of it stay. */
    boolean deleteShared(String name);

    /** Copies a profile into a conversation's vault, overwriting variables of the same name and files at the same target. Returns the names copied. */
    List<String> copyShared(String name, String conversationId);
}
