package dev.mikan.app.e2b;

import dev.mikan.MikanException;
import dev.mikan.Signal;
import dev.mikan.TerminalSize;
import dev.mikan.app.e2b.E2bError.Code;
import dev.mikan.internal.util.RequestFields;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** envd's service for commands and terminals. */
final class ProcessRoutes {
    private static final String SERVICE = "POST /process.Process/";
    private static final Duration KILL_TIMEOUT = Duration.ofSeconds(5);

    private ProcessRoutes() {}

    static Map<String, EnvdRoute> routes() {
        return Map.of(
                SERVICE + "Start", ProcessRoutes::start,
                SERVICE + "Connect", ProcessRoutes::connect,
                SERVICE + "List", ProcessRoutes::list,
                SERVICE + "Update", ProcessRoutes::resize,
                SERVICE + "SendInput", ProcessRoutes::sendInput,
                SERVICE + "StreamInput", ProcessRoutes::streamInput,
                SERVICE + "CloseStdin", ProcessRoutes::closeInput,
                SERVICE + "SendSignal", ProcessRoutes::signal);
    }

    /** As at E2B, the call's timeout ends the process, even if the caller has left. */
    private static void start(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("process", "pty", "tag", "stdin");
        ProcessConfig config = ProcessConfig.read(request);
        ConnectStream stream = call.replyWithStream();
        E2bProcess process;
        try {
            if (request.has("pty")) {
                process = new TerminalProcess(owner, config, size(request), call.timeout());
            } else {
                // Earlier SDKs do not have the field, and expect a stdin.
                var command = new CommandProcess(
                        owner, config, !request.has("stdin") || request.flag("stdin"), call.timeout());
                command.awaitStart(call);
                process = command;
            }
        } catch (MikanException e) {
            // A directory that is missing is a wrong argument, where NOT_FOUND would be taken for a process.
            throw e.kind() == MikanException.Kind.NOT_FOUND
                    ? new E2bError(Code.INVALID, String.valueOf(e.getMessage()))
                    : e;
        }
        owner.processes().add(process);
        process.follow(call, stream, Optional.empty());
    }

    private static TerminalSize size(RequestFields request) {
        RequestFields size = request.object("pty", "size").object("size", "cols", "rows");
        return new TerminalSize(
                Math.clamp(size.count("cols", 0).orElse(0L), 0, Integer.MAX_VALUE),
                Math.clamp(size.count("rows", 0).orElse(0L), 0, Integer.MAX_VALUE));
    }

    private static void connect(Call call, E2bSandbox owner) throws IOException {
        RequestFields selector = selector(call.json("process"));
        ConnectStream stream = call.replyWithStream();
        Optional<E2bProcess> running = owner.processes().find(selector);
        if (running.isPresent()) {
            running.get().follow(call, stream, call.timeout());
        } else {
            Processes.Ended ended = owner.processes().findEnded(selector).orElseThrow(ProcessRoutes::noSuchProcess);
            stream.queue(E2bProcess.startEvent(ended.pid()));
            stream.end(E2bProcess.endEvent(ended.end()));
        }
    }

    private static void list(Call call, E2bSandbox owner) throws IOException {
        var unused = call.json();
        call.reply(
                200,
                Map.of(
                        "processes",
                        owner.processes().list().stream()
                                .map(process -> process.config.fields(process.pid()))
                                .toList()));
    }

    private static void resize(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("process", "pty");
        find(owner, request).resize(size(request));
        call.reply(200, Map.of());
    }

    private static void sendInput(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("process", "input");
        find(owner, request).write(request.object("input", "stdin", "pty"));
        call.reply(200, Map.of());
    }

    private static void streamInput(Call call, E2bSandbox owner) throws IOException {
        E2bProcess process = find(owner, call.json("start").object("start", "process"));
        for (var next = call.nextMessage("data", "keepalive");
                next.isPresent();
                next = call.nextMessage("data", "keepalive")) {
            if (next.get().has("data")) {
                process.write(next.get().object("data", "input").object("input", "stdin", "pty"));
            }
        }
        call.replyWithStream().end(Map.of());
    }

    private static void closeInput(Call call, E2bSandbox owner) throws IOException {
        find(owner, call.json("process")).closeInput();
        call.reply(200, Map.of());
    }

    private static void signal(Call call, E2bSandbox owner) throws IOException {
        RequestFields request = call.json("process", "signal");
        Signal signal = Signal.parse(request.requiredText("signal").replace("SIGNAL_", ""));
        E2bProcess process = find(owner, request);
        process.signal(signal);
        // So that the caller's next request no longer finds it. Output that nobody reads can keep the signal from its
        // target.
        if (signal == Signal.KILL && !process.awaitEnd(KILL_TIMEOUT)) {
            process.abort();
        }
        call.reply(200, Map.of());
    }

    private static RequestFields selector(RequestFields request) {
        return request.object("process", "pid", "tag");
    }

    private static E2bProcess find(E2bSandbox owner, RequestFields request) {
        return owner.processes()
                .find(selector(request))
                .filter(process -> !process.ended.isDone())
                .orElseThrow(ProcessRoutes::noSuchProcess);
    }

    private static E2bError noSuchProcess() {
        return new E2bError(Code.NOT_FOUND, "There is no such process. List the commands; it may have ended.");
    }
}
