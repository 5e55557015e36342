package dev.mikan.app.login;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Uses the page over plain HTTP, as one browser would, with its cookie. */
final class Visitor {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private String cookie = "none=";

    HttpResponse<String> get(URI page) {
        return send(HttpRequest.newBuilder(page));
    }

    /** Opens the page and submits a form. {@code fields} are names and values in turn. */
    HttpResponse<String> submit(URI page, String... fields) {
        get(page);
        return send(form(page, id(), fields));
    }

    /** What the page's forms repeat from the cookie. */
    String id() {
        return cookie.substring(cookie.indexOf('=') + 1);
    }

    /** Begins a sign-in, and returns where the page sends the browser. */
    URI signIn(URI page, String service) {
        Matcher link = Pattern.compile("class=\"button primary\" href=\"([^\"]+)\"")
                .matcher(submit(page, "action", "sign-in", "service", service).body());
        assertThat(link.find()).isTrue();
        return URI.create(link.group(1).replace("&#61;", "=").replace("&amp;", "&"));
    }

    static HttpRequest.Builder form(URI page, String browser, String... fields) {
        var body = new StringBuilder(part(BrowserSecurity.BROWSER, browser));
        for (int i = 0; i < fields.length; i += 2) {
            body.append(part(fields[i], fields[i + 1]));
        }
        return HttpRequest.newBuilder(page)
                .header("Content-Type", "multipart/form-data; boundary=edge")
                .POST(HttpRequest.BodyPublishers.ofString(body + "--edge--\r\n"));
    }

    private static String part(String name, String value) {
        return "--edge\r\nContent-Disposition: form-data; name=\"" + name + "\""
                + (name.equals("upload") ? "; filename=\"chosen.bin\"" : "") + "\r\n\r\n" + value + "\r\n";
    }

    HttpResponse<String> send(HttpRequest.Builder request) {
        HttpResponse<String> response = HTTP.sendAsync(
                        request.header("Cookie", cookie).build(), HttpResponse.BodyHandlers.ofString())
                .join();
        response.headers().firstValue("Set-Cookie").ifPresent(set -> cookie = set.substring(0, set.indexOf(';')));
        return response;
    }
}
