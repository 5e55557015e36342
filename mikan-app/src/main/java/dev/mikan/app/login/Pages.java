package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.github.mustachejava.DefaultMustacheFactory;
import com.github.mustachejava.Mustache;
import dev.mikan.Vault;
import dev.mikan.internal.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The HTML, for pages under the path {@code root}. The template escapes every value, and there is no script. */
record Pages(String root) {
    private static final Mustache TEMPLATE = new DefaultMustacheFactory("dev/mikan/app/login").compile("page.html");
    private static final List<Map.Entry<String, String>> FORMS =
            List.of(Map.entry("variable", "Variable"), Map.entry("file", "File"), Map.entry("env", "Paste a .env"));

    /**
     * What the page shows besides the contents of the vault.
     *
     * @param form the id of the open form, as the browser sent it
     * @param prefilled what the refused form held, to put back into its fields; never a stored value
     */
    record View(String form, Map<String, String> prefilled, Optional<String> confirmation, Optional<String> problem) {}

    /** A resource in the same directory as the template. */
    static String asset(String name) {
        try (InputStream in = requireNonNull(Pages.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A page with only a message. */
    String message(String title, String text) {
        return render(Map.of("title", title, "message", Map.of("text", Text.escape(text))));
    }

    /**
     * A page that forwards to the provider. An HTTP redirect would be blocked, because the Content-Security-Policy's
     * form-action also applies to the redirects after a form.
     */
    String redirect(OAuthService service, URI destination) {
        return render(Map.of(
                "title", "On to " + service.label(),
                "message", Map.of("text", "You will come back here afterwards."),
                "destination", destination.toString()));
    }

    /** The last page, with the variables' names and the files' paths that were stored through the link. */
    String done(LinkStore.Link link, List<String> stored) {
        String next = link.egress.isEmpty() && link.vault.name().startsWith("shared/")
                ? "A conversation gets this with /login copy."
                : undelivered(link).isEmpty() ? "The next command gets what you stored." : undelivered(link);
        return render(Map.of(
                "title",
                stored.isEmpty() ? "All done, with nothing stored" : "All done",
                "message",
                Map.of(
                        "text",
                        "The link is spent. Go back to the chat. " + (stored.isEmpty() ? "" : next),
                        "hasNames",
                        !stored.isEmpty(),
                        "names",
                        stored.stream().map(Text::name).toList())));
    }

    String vault(LinkStore.Link link, long minutesLeft, String browser, List<OAuthService> services, View view) {
        Optional<Preset> preset = Preset.byId(view.form());
        boolean chosen = preset.isPresent()
                || FORMS.stream().anyMatch(form -> form.getKey().equals(view.form()));
        String open = chosen ? view.form() : "variable";
        var page = new HashMap<String, Object>();
        page.put("self", root + "/" + link.token);
        page.put("browser", browser);
        page.put("name", link.vault.name());
        boolean filtered = link.isFiltered();
        Map<String, List<String>> bound = link.vault.hosts();
        page.put("audience", (audience(link, filtered) + " " + undelivered(link)).strip());
        page.put("notices", notices(link, bound));
        // Where a bound secret would be withheld, only the plain form offers hosts.
        boolean mayWork = filtered || link.egress.isEmpty();
        if (open.equals("variable") || (preset.isPresent() && mayWork)) {
            String hosts = preset.map(found -> String.join(", ", presetHosts(found, bound, filtered)))
                    .orElse("");
            page.put(
                    "binding",
                    Map.of(
                            "hosts", view.prefilled().getOrDefault("hosts", hosts),
                            "example",
                                    preset.map(found -> found.hosts().getFirst())
                                            .orElse("api.example.com"),
                            "mayWork", mayWork,
                            "profile", link.egress.isEmpty()));
        }
        page.put("timeLeft", minutesLeft + (minutesLeft == 1 ? " minute" : " minutes"));
        page.put("stored", stored(link.vault, bound));
        page.put("hasServices", !services.isEmpty());
        page.put(
                "services",
                services.stream().map(service -> service(service, filtered)).toList());
        page.put(
                "forms",
                FORMS.stream()
                        .map(form -> choice(form.getKey(), form.getValue(), open))
                        .toList());
        page.put(
                "presets",
                Preset.ALL.stream()
                        .map(each -> choice(each.id(), each.label(), open))
                        .toList());
        page.put("open", open);
        page.put(open + "Form", true);
        page.put("focus", chosen && view.problem().isEmpty());
        page.put("kept", view.prefilled());
        preset.ifPresent(found -> page.put("preset", preset(found, view.prefilled())));
        view.confirmation().ifPresent(confirmation -> page.put("news", Text.escape(confirmation)));
        view.problem().ifPresent(problem -> page.put("problem", Text.escape(problem)));
        return render(Map.of("title", "Store credentials", "vault", page));
    }

    /** What the mode keeps from commands. */
    private static String undelivered(LinkStore.Link link) {
        if (!link.delivery.variables()) {
            return "This sandbox mode stores credentials, but gives commands none of them. Whoever runs mikan can choose another.";
        }
        return link.delivery.files()
                ? ""
                : "Commands get the variables, but no files until whoever runs mikan turns on sandbox.projectFiles.";
    }

    private static String audience(LinkStore.Link link, boolean filtered) {
        Vault vault = link.vault;
        if (!link.delivery.variables()) {
            return "";
        }
        if (vault.name().startsWith("shared/")) {
            return "This is a shared profile: every conversation that gets a copy can read what you store.";
        }
        if (filtered) {
            return "Commands in this conversation can read what you store here, unless it is bound to hosts.";
        }
        return vault.isCommon()
                ? "Every conversation in this container can read what you store."
                : "Commands in this conversation can read what you store here.";
    }

    /** Why stored secrets will not work yet. They stay on the page for as long as that is so. */
    private static List<String> notices(LinkStore.Link link, Map<String, List<String>> bound) {
        List<String> hosts =
                bound.values().stream().flatMap(List::stream).distinct().toList();
        return link.egress
                .filter(egress -> !hosts.isEmpty())
                .map(egress -> egress.bindingNotices(hosts))
                .orElse(List.of());
    }

    /** The hosts that the preset's secret has now, or else its usual ones where binding is the default. */
    private static List<String> presetHosts(Preset preset, Map<String, List<String>> bound, boolean filtered) {
        List<String> now = bound.getOrDefault(preset.secretNames().getFirst(), List.of());
        return now.isEmpty() && filtered ? preset.hosts() : now;
    }

    private static Map<String, String> variable(String name, @Nullable List<String> hosts) {
        var row = new HashMap<>(Map.of("entry", name, "shown", name, "kind", "variable"));
        if (hosts != null) {
            row.put("boundTo", hosts.isEmpty() ? "no host, as its line is damaged" : String.join(", ", hosts));
        }
        return row;
    }

    private static List<Map<String, String>> stored(Vault vault, Map<String, List<String>> bound) {
        return Stream.concat(
                        vault.envNames().stream().map(name -> variable(name, bound.get(name))),
                        vault.files().stream()
                                .map(file -> Map.of(
                                        "entry",
                                        file.name(),
                                        "shown",
                                        Text.name(file.name()),
                                        "kind",
                                        "file",
                                        "target",
                                        Text.name(file.target()))))
                .toList();
    }

    private static Map<String, Object> service(OAuthService service, boolean filtered) {
        List<String> hosts = service.storage().hosts();
        String reach = hosts.isEmpty() ? "Commands can read it" : "Bound to " + String.join(", ", hosts);
        return Map.of(
                "id", service.id(),
                "label", service.label(),
                "missing", String.join(" and ", service.missing()),
                "reach", filtered && service.missing().isEmpty() ? reach : "");
    }

    private static Map<String, Object> choice(String id, String label, String open) {
        return Map.of("id", id, "label", label, "current", id.equals(open));
    }

    private static Map<String, Object> preset(Preset preset, Map<String, String> prefilled) {
        List<Map<String, Object>> fields = preset.fields().stream()
                .map(field -> Map.<String, Object>of(
                        "label",
                        field.label(),
                        "required",
                        field.required(),
                        "key",
                        field.names().getFirst(),
                        "typed",
                        prefilled.getOrDefault(field.names().getFirst(), ""),
                        "names",
                        String.join(" and ", field.names())))
                .toList();
        return Map.of("where", preset.where(), "fields", fields);
    }

    private String render(Map<String, Object> model) {
        return TEMPLATE.execute(new StringWriter(), List.of(Map.of("root", root), model))
                .toString();
    }
}
