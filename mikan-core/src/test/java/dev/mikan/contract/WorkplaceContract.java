package dev.mikan.contract;

/** What everyday programs expect of the machine that they run on. */
public abstract class WorkplaceContract extends JobContract {}
