package dev.mikan.backends.cloudflare;

import dev.mikan.Outcome;
import dev.mikan.spi.Invocation;
import dev.mikan.spi.Runner;
import dev.mikan.spi.ShellConnector;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Closes a runner's shells when it has been idle, because an open connection keeps the container awake and billed. */
final class IdleClosingRunner implements Runner {
    private final Runner runner;
    private final long idleNanos;
    private int users;
    private long lastUse;
    private boolean watching;

    IdleClosingRunner(Runner runner, Duration idleTimeout) {
        this.runner = runner;
        this.idleNanos = idleTimeout.toNanos();
    }

    @Override
    public Outcome run(Invocation invocation) {
        enter();
        try {
            return runner.run(invocation);
        } finally {
            leave();
        }
    }

    @Override
    public void warm() {
        enter();
        try {
            runner.warm();
        } finally {
            leave();
        }
    }

    private synchronized void enter() {
        users++;
    }

    private synchronized void leave() {
        users--;
        lastUse = System.nanoTime();
        if (!watching) {
            watch();
        }
    }

    private synchronized void watch() {
        long left = idleNanos - (System.nanoTime() - lastUse);
        watching = users == 0 && left > 0;
        if (watching) {
            CompletableFuture.delayedExecutor(left, TimeUnit.NANOSECONDS).execute(this::watch);
        } else if (users == 0) {
            runner.reset();
        }
    }

    @Override
    public boolean connected() {
        return runner.connected();
    }

    @Override
    public Optional<ShellConnector> connector() {
        return runner.connector();
    }

    @Override
    public void reset() {
        runner.reset();
    }

    @Override
    public void close() {
        runner.close();
    }
}
