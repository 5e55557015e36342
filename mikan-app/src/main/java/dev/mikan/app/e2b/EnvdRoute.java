package dev.mikan.app.e2b;

import java.io.IOException;

/** Answers one kind of request for a running sandbox, whose token has been checked. */
@FunctionalInterface
interface EnvdRoute {
    void serve(Call call, E2bSandbox sandbox) throws IOException;
}
