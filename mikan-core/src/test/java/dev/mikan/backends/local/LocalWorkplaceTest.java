package dev.mikan.backends.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mikan.Result;
import dev.mikan.Sandbox;
import dev.mikan.testing.OddStart;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The machine's own programs, at work in a sandbox. Those that might go online run without a network. */
@Execution(ExecutionMode.CONCURRENT)
class LocalWorkplaceTest extends LocalFixture {
    @ParameterizedTest
    @ValueSource(strings = {"bridge", "none"})
    void howMikanWasStartedMakesNoDifference(String network) {
        settings("\"network\": \"" + network + "\"");
        OddStart.assertMakesNoDifference("local", state, workspace, Map.of());
    }

    @ParameterizedTest
    @ValueSource(strings = {"bridge", "none"})
    void theHostNameResolves(String network) {
        require("python3", "java");
        settings("\"network\": \"" + network + "\"");
        assertThat(output(open().conversation("a"), """
                hostname; cat /etc/hostname; getent hosts sandbox | cut -d ' ' -f 1
                python3 -c 'from socket import *; print(gethostbyname(gethostname()), gethostbyname("localhost"))'
                echo 'class A { public static void main(String[] a) throws Exception {
                    System.out.println(java.net.InetAddress.getLocalHost()); } }' >A.java
                java -XX:TieredStopAtLevel=1 A.java
                """).lines())
                .containsExactly("sandbox", "sandbox", "127.0.0.1", "127.0.0.1 127.0.0.1", "sandbox/127.0.0.1");
    }

    @Test
    void toolsFindTheirFilesInEtcAndNoneThatCanHoldAPassword() {
        require("mvn", "chromium", "python3");
        Sandbox sandbox = offline();
        assertThat(output(sandbox, "mvn -B -v 2>&1")).contains("Apache Maven");
        assertThat(output(sandbox, "chromium --version")).startsWith("Chromium ");
        assertThat(output(sandbox, ". /etc/os-release; echo $ID")).isNotEmpty();
        assertThat(output(sandbox, "python3 -c 'import ssl; print(ssl.create_default_context().get_ca_certs() != [])'"))
                .isEqualTo("True");
        assertThat(output(sandbox, """
                cd /etc
                for name in maven/settings.xml npmrc pip.conf apt environment profile.d wgetrc chromium.d/apikeys \\
                        chromium/policies ssl/private ssh shadow machine-id java*/management/jmxremote.password; do
                    [ ! -s $name ] || echo $name
                done
                git config --system --list
                """)).isEqualTo("safe.directory=*");
    }

    @Test
    void aDirectoryOfEtcThatIsShownInPartCanBeShownWhole() {
        require("mvn");
        settings("\"network\": \"none\", \"local\": {\"readOnlyPaths\": [\"/etc/maven\"]}");
        assertThat(output(open().conversation("a"), "ls /etc/maven").lines()).contains("m2.conf", "settings.xml");
    }

    @Test
    void whatIsInstalledUnderTheHomeIsOnThePathAndOutlastsAReplacement() {
        require("npm", "pip");
        Sandbox sandbox = offline();
        Result installed = sandbox.run("""
                set -e
                mkdir -p ~/.local/bin pkg wheel/hello-1.dist-info
                printf '#!/bin/sh\\necho script\\n' >~/.local/bin/by-hand; chmod +x ~/.local/bin/by-hand

                echo '{"name": "pkg", "version": "1.0.0", "bin": {"by-npm": "cli.js"}}' >pkg/package.json
                printf '#!/usr/bin/env node\\nconsole.log("npm")\\n' >pkg/cli.js
                npm install -g ./pkg

                cd wheel
                echo 'def main(): print("pip")' >hello.py
                printf 'Metadata-Version: 2.1\\nName: hello\\nVersion: 1\\n' >hello-1.dist-info/METADATA
                printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >hello-1.dist-info/WHEEL
                printf '[console_scripts]\\nby-pip = hello:main\\n' >hello-1.dist-info/entry_points.txt
                touch hello-1.dist-info/RECORD
                python3 -m zipfile -c ../hello-1-py3-none-any.whl *
                pip install --user --no-index ../hello-1-py3-none-any.whl
                """);
        assertThat(installed.succeeded()).as(installed.stderr()).isTrue();
        assertThat(output(sandbox, "by-hand; by-npm; by-pip")).isEqualTo("script\nnpm\npip");

        settings("\"network\": \"none\", \"image\": {\"sharedReadOnly\": true}");
        Result replaced = sandbox.run("by-hand; by-npm; by-pip");
        assertThat(replaced.notices()).anyMatch(notice -> notice.contains("replaced"));
        assertThat(replaced.stdout()).isEqualTo("script\nnpm\npip\n");
    }

    @Test
    void theSystemsPackageManagerFailsWithAdviceThatCanBeFollowed() {
        require("apt-get");
        Sandbox sandbox = offline();
        for (String script : List.of("apt-get update", "apt-get install -y jq 2>&1 | tail -n 3")) {
            assertThat(sandbox.run(script).notices()).singleElement().asString().contains("under the home directory");
        }
        assertThat(sandbox.run("ls /absent").notices()).isEmpty();
    }

    private Sandbox offline() {
        settings("\"network\": \"none\"");
        return open().conversation("a");
    }

    private static void require(String... programs) {
        for (String program : programs) {
            assumeTrue(Files.isExecutable(Path.of("/usr/bin", program)), program + " is not installed");
        }
    }
}
