package dev.mikan.app.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WebServerTest {
    @ParameterizedTest
    @CsvSource({
        "/refuse, Content-Length: 4||, true",
        "/refuse, Transfer-Encoding: chunked||, true",
        "/refuse, Content-Length: 0||, false",
        "/read, Content-Length: 4||body, false",
        "/read, Transfer-Encoding: chunked||4|body|0||, false"
    })
    void onlyAReplyThatComesBeforeTheBodySaysThatTheConnectionEnds(String path, String rest, boolean ends)
            throws IOException {
        Handler handler = new Handler.Abstract() {
            @Override
            public boolean handle(Request request, Response response, Callback callback) throws IOException {
                String reply = path.equals("/read") ? Content.Source.asString(request) : "no";
                response.write(true, UTF_8.encode(reply), callback);
                return true;
            }
        };
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (var server = new WebServer(new InetSocketAddress(loopback, 0), handler, new ErrorHandler());
                var client = new Socket(loopback, server.port())) {
            String request = "POST " + path + " HTTP/1.1|Host: localhost|" + rest;
            client.getOutputStream().write(request.replace("|", "\r\n").getBytes(UTF_8));
            var head = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8))
                    .lines()
                    .takeWhile(line -> !line.isEmpty())
                    .toList();
            assertThat(head).startsWith("HTTP/1.1 200 OK");
            assertThat(head.contains("Connection: close")).isEqualTo(ends);
        }
    }
}
