package dev.mikan.gateway.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mikan.testing.AptRepository;
import dev.mikan.testing.DockerRig;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.node.ObjectNode;

class DebianNetworkTest extends ImageNetworkContract {
    @Override
    DockerRig rig() {
        return DockerRig.docker();
    }

    @Override
    String image() {
        return rig().debian();
    }

    @Override
    protected void configure(ObjectNode settings) {
        settings.putObject("image").put("install", true);
    }

    @Case
    void aptInstallsOverEndedTlsPassedTlsAndPlainHttp() {
        output(shared, AptRepository.BUILD);
        var files = new HashMap<String, byte[]>();
        for (String name : List.of("Release", "Packages", "greeter.deb")) {
            files.put(name, shared.files().read("/tmp/apt/" + name));
        }
        WebServer.Handler repository = exchange -> {
            byte[] file = files.get(exchange.target().replaceFirst(".*/", ""));
            exchange.reply(file == null ? 404 : 200, Map.of(), file == null ? new byte[0] : file);
        };

        for (WebServer server : hosts.endedAndPassed()) {
            assertThat(installWithApt("https://", server, repository)).containsOnly(basic(tokenAt(server)));
        }
        assertThat(installWithApt("http://", hosts.api, repository)).containsOnly(basic(placeholder));
    }

    /** Returns the credentials of each request. */
    private List<String> installWithApt(String scheme, WebServer server, WebServer.Handler repository) {
        String path = server.serve(repository);
        assertThat(output(shared, "SOURCE=" + scheme + server.name + path + "\n" + """
                        set -e
                        rm -f /etc/apt/sources.list.d/*
                        echo "deb [trusted=yes] $SOURCE ./" >/etc/apt/sources.list
                        echo "machine $SOURCE login user password $TOKEN" >/etc/apt/auth.conf
                        { apt-get update && apt-get install -y --reinstall greeter && apt-get clean; } >&2
                        greet"""))
                .isEqualTo("greetings\n");
        assertThat(server.requests(path)).anyMatch(request -> request.target().endsWith("greeter.deb"));
        return server.requests(path).stream().map(Exchange::authorization).toList();
    }
}
