package dev.mikan;

/** Something that only some modes can do. Later releases may add more, so give a switch a default. */
public enum Capability {
    /** Each conversation has its own files and processes, out of the others' sight. */
    ISOLATION,
    /** Conversations cannot connect to each other's ports. */
    NETWORK_ISOLATION,
    /** Vault variables reach commands. */
    VAULT_ENV,
    /** File credentials always reach the sandbox, read-only from the vault. */
    VAULT_FILES,
    /** File credentials are copied into the sandbox when {@code sandbox.projectFiles} is on. */
    PROJECTED_FILES,
    /** mikan starts, stops and removes the sandbox. */
    LIFECYCLE,
    /** CPU and memory limits, boost included. */
    LIMITS,
    /** The host's workspace is mounted, in the mode {@code private} or {@code full}. */
    WORKSPACE_MOUNT,
    /** The sandbox has its own copy of the workspace, which push and pull copy files to and from. */
    TRANSFER,
    /** Output arrives while the command runs, with no size limit. */
    STREAMING,
    /** A running command can be cancelled. */
    CANCEL,
    /** Jobs keep running when mikan ends. */
    LASTING_JOBS,
    /** {@code sandbox.network} can be {@code filtered}, which bound secrets need too. */
    FILTERED_NETWORK,
    /** Programs can run on a pseudo-terminal. */
    TERMINALS,
    /** mikan can connect to the sandbox's TCP ports, which previews need too. */
    PORTS,
    /** A conversation's files can be saved, restored and forked. */
    SNAPSHOTS
}
