package dev.mikan.internal.runtime;

/** What a {@link Lease} is for. */
enum Purpose {
    /** Commands, files and new jobs. They need the sandbox as the settings want it, with its credentials in place. */
    WORK,

    /** Looking at jobs and ending them. This must work in a sandbox that is waiting for them to end. */
    MANAGE,

    /** Looking at a job again, during a wait. This never starts a sandbox that was stopped or purged meanwhile. */
    WATCH
}
