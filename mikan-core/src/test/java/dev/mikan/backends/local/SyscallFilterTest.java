package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Result;
import dev.mikan.Sandbox;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** The numbers of the calls come from the compiler's headers, and not from the filter's table. */
class SyscallFilterTest extends LocalFixture {
    private static final String PROBE = """
            #define _GNU_SOURCE
            #include <errno.h>
            #include <sched.h>
            #include <stdio.h>
            #include <string.h>
            #include <sys/socket.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            #define TRY(name, first) show(#name, syscall(SYS_##name, first, -1, -1, -1, -1, -1))
            static void show(char *name, long result) {
                printf("%s=%s ", name, result >= 0 ? "ok" : strerrorname_np(errno));
            }
            int main(void) {
                setbuf(stdout, NULL);
                TRY(keyctl, -1); TRY(add_key, -1); TRY(request_key, -1); TRY(bpf, -1); TRY(perf_event_open, -1);
                TRY(userfaultfd, -1); TRY(io_uring_setup, -1); TRY(mount, -1); TRY(setns, -1); TRY(open_tree, -1);
                TRY(kcmp, -1); TRY(move_pages, -1); TRY(pidfd_getfd, -1); TRY(clock_settime, -1);
                TRY(unshare, CLONE_NEWUSER); TRY(clone, CLONE_NEWUSER | CLONE_FS);
                TRY(socket, AF_VSOCK); TRY(socket, AF_ALG); TRY(socket, AF_VSOCK | 1L << 32);
                puts("");
                TRY(clone3, -1); TRY(unshare, CLONE_FILES); TRY(socket, AF_UNIX); TRY(ptrace, -1);
                show("newer", syscall(467, -1, -1, -1, -1, -1));
                puts("");
            #ifdef __x86_64__
                long getpid32 = 20, keyctl32 = 288, socketcall32 = 102;
                __asm__ volatile("int $0x80" : "+a"(getpid32));
                __asm__ volatile("int $0x80" : "+a"(keyctl32) : "b"(-1));
                __asm__ volatile("int $0x80" : "+a"(socketcall32) : "b"(1), "c"(0));
                printf("%d %ld %ld", getpid32 == getpid(), keyctl32, socketcall32);
            #endif
            }
            """;

    @Test
    void theRefusedCallsFailBeforeTheKernelLooksAtTheirArgumentsAndTheOthersReachIt() throws IOException {
        Sandbox sandbox = open().conversation("a");
        assumeTrue(sandbox.run("command -v cc").succeeded(), "there is no C compiler");
        write(workspace.resolve("a/probe.c"), PROBE);
        String[] lines = sandbox.run("cc -o probe probe.c && ./probe").stdout().split("\n", -1);
        assertThat(lines[0].strip().split(" ")).hasSize(19).allMatch(result -> result.endsWith("=EPERM"));
        assertThat(lines[1]).isEqualTo("clone3=ENOSYS unshare=ok socket=EINVAL ptrace=ESRCH newer=ENOSYS ");
        // It is empty on another processor, and where the kernel runs no 32-bit code.
        assertThat(lines[2]).isIn("1 -1 -1", "");
        assertThat(output(sandbox, "grep -h '^Seccomp:' /proc/[0-9]*/status 2>/dev/null | sort -u"))
                .isEqualTo("Seccomp:\t2");
    }

    @Test
    void runtimesStartThreadsAndProcessesAndABrowserDrawsAPage() throws IOException {
        settings("\"network\": \"none\"");
        Sandbox sandbox = open().conversation("a");
        assumeTrue(
                sandbox.run("for one in node python3 java chromium; do command -v $one || exit; done")
                        .succeeded(),
                "a runtime is missing");
        write(workspace.resolve("a/Main.java"), """
                class Main {
                    public static void main(String[] words) throws Exception {
                        new ProcessBuilder("echo", "java").inheritIO().start().waitFor();
                    }
                }
                """);
        Result result = sandbox.run("""
                node -e 'require("fs").promises.readFile("Main.java").then(() => require("child_process").execSync("echo node", {stdio: "inherit"}))'
                python3 -c 'import multiprocessing; print(multiprocessing.Pool(1).apply(str, ["python"]))'
                java -XX:TieredStopAtLevel=1 Main.java
                chromium --headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom \\
                    'data:text/html,<script>document.write("chrom" + "ium")</script>' | grep -o chromium
                """);
        assertThat(result.stdout()).as(result.stderr()).isEqualTo("node\npython\njava\nchromium\n");
    }
}
