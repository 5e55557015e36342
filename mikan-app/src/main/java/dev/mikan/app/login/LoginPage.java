package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.app.login.Links.Link;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/** The login page's routes, all under /login. A link's path is its only credential, so never log a path. */
final class LoginPage extends Handler.Abstract implements LoginLinks {
    private static final System.Logger LOG = System.getLogger(LoginPage.class.getName());
    private static final String HTML = "text/html; charset=utf-8";
    private static final String ROOT = "/login";
    private static final String CALLBACK = "oauth/callback";

    private final Supplier<URI> address;
    private final List<OAuthService> services;
    private final Links links;
    private final Uploads uploads = new Uploads();

    private record Reply(int status, String type, String body) {}

    /**
     * Reads {@code LINK_URL} and the OAuth variables, and refuses bad ones.
     *
     * @param ownAddress the server's address, for links when there is no {@code LINK_URL}; asked once it is running
     */
    LoginPage(Map<String, String> environment, Supplier<URI> ownAddress) {
        this(
                LinkAddress.from(environment)
                        .publicUrl()
                        .<Supplier<URI>>map(url -> () -> url)
                        .orElse(ownAddress),
                OAuthServices.from(environment),
                InstantSource.system());
    }

    LoginPage(Supplier<URI> address, List<OAuthService> services, InstantSource clock) {
        this.address = address;
        this.services = services;
        this.links = new Links(clock);
    }

    @Override
    public URI issue(Vault vault) {
        return URI.create(root() + "/" + links.issue(vault).token);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        Guards.protect(response);
        Reply reply;
        try {
            reply = route(request, response);
        } catch (MikanException e) {
            reply = message(500, "That did not work", explain(e));
        } catch (RuntimeException e) {
            // Jetty would log the path with it, and the path is a link's secret.
            LOG.log(Level.ERROR, "The login page failed", e);
            reply = message(500, "That did not work", "mikan failed. Its log says why.");
        }
        response.setStatus(reply.status());
        response.getHeaders().put("Content-Type", reply.type());
        response.write(true, UTF_8.encode(reply.body()), callback);
        return true;
    }

    private Reply route(Request request, Response response) {
        String path =
                Objects.requireNonNullElse(request.getHttpURI().getPath(), "").replaceFirst("/$", "");
        String name = path.startsWith(ROOT + "/") ? path.substring(ROOT.length() + 1) : "";
        return switch (request.getMethod()) {
            case "GET" ->
                switch (name) {
                    case "style.css" -> new Reply(200, "text/css; charset=utf-8", Pages.asset(name));
                    case "icon.svg" -> new Reply(200, "image/svg+xml", Pages.asset(name));
                    case CALLBACK -> completeSignIn(request, response);
                    default ->
                        links.find(name)
                                .map(link -> show(request, response, link))
                                .orElseGet(this::gone);
                };
            case "POST" ->
                links.find(name).map(link -> submit(request, response, link)).orElseGet(this::gone);
            // A link preview must not use up a sign-in or a confirmation.
            case "HEAD" -> new Reply(name.isEmpty() ? 404 : 200, HTML, "");
            default -> gone();
        };
    }

    private Reply show(Request request, Response response, Link link) {
        var view = new Pages.View(
                parameter(request, "add"), Map.of(), Optional.ofNullable(link.news.getAndSet(null)), Optional.empty());
        return vaultPage(200, request, response, link, view);
    }

    private Reply submit(Request request, Response response, Link link) {
        Optional<String> browser = Guards.browser(request);
        if (browser.isEmpty() || !Guards.mayBeSameOrigin(request, root())) {
            return crossSite();
        }
        if (request.getLength() >= 0 && request.getLength() <= Uploads.SMALL_BYTES) {
            return receive(request, response, link, browser.get());
        }
        if (!uploads.enter(link.vault)) {
            Form.discardBody(request);
            var busy = new MikanException(
                    Kind.BUSY, "Another large file is arriving, so nothing was stored. Try again shortly.");
            return problem(request, response, link, null, busy);
        }
        try {
            return receive(request, response, link, browser.get());
        } finally {
            uploads.leave(link.vault);
        }
    }

    private Reply receive(Request request, Response response, Link link, String browser) {
        Form form = null;
        try {
            form = new Form(request);
            if (!Guards.same(browser, form.line(Guards.BROWSER))) {
                return crossSite();
            }
            // The link may have ended while the form was being read.
            return links.find(link.token).isEmpty() ? gone() : act(response, link, form, browser);
        } catch (MikanException e) {
            return problem(request, response, link, form, e);
        }
    }

    private Reply act(Response response, Link link, Form form, String browser) {
        return switch (form.line("action")) {
            case "finish" -> {
                links.spend(link);
                yield message(
                        200,
                        "All done",
                        "The link is spent. Go back to the chat: the next command gets what you stored.");
            }
            case "sign-in" -> {
                OAuthService service = services.stream()
                        .filter(each -> each.id().equals(form.line("service"))
                                && each.missing().isEmpty())
                        .findFirst()
                        .orElseThrow(() -> new MikanException(Kind.INVALID, "That sign-in is not set up here."));
                var signIn = new SignIn(service, URI.create(root() + "/" + CALLBACK), browser);
                link.signIn.set(signIn);
                yield new Reply(200, HTML, pages().leaving(service, signIn.authorizationUrl()));
            }
            default -> returnToPage(response, link, form.apply(link.vault));
        };
    }

    private Reply completeSignIn(Request request, Response response) {
        Predicate<SignIn> ours = signIn -> signIn.matches(
                parameter(request, "state"), Guards.browser(request).orElse(""));
        Link link = links.findBySignIn(ours).orElse(null);
        SignIn signIn = link == null ? null : link.signIn.getAndSet(null);
        if (link == null || signIn == null || !ours.test(signIn)) {
            return message(
                    400,
                    "This sign-in cannot be completed",
                    "It is over, or it began in another browser. Nothing was stored. Open your login link in this"
                            + " browser, and sign in from there.");
        }
        try {
            return returnToPage(response, link, signIn.complete(name -> parameter(request, name), link.vault));
        } catch (MikanException e) {
            return problem(request, response, link, null, e);
        }
    }

    /** Redirects, so that reloading the page repeats nothing. */
    private Reply returnToPage(Response response, Link link, String news) {
        link.news.set(news);
        response.getHeaders().put("Location", root().getRawPath() + "/" + link.token);
        return new Reply(303, HTML, "");
    }

    private Reply problem(Request request, Response response, Link link, @Nullable Form form, MikanException problem) {
        int status = switch (problem.kind()) {
            case TOO_LARGE -> 413;
            case BUSY -> 429;
            case STORAGE -> 500;
            default -> 400;
        };
        String open = form == null ? "" : form.line("action");
        // An invalid variable name is not sent back, because it is often the secret in the wrong field.
        boolean keepName = form != null && (open.equals("file") || EnvName.isValid(form.line("name")));
        Map<String, String> kept = Map.of(
                "name", form != null && keepName ? form.line("name") : "",
                "target", form == null ? "" : form.line("target"));
        var view = new Pages.View(open, kept, Optional.empty(), Optional.of(explain(problem)));
        return vaultPage(status, request, response, link, view);
    }

    private Reply vaultPage(int status, Request request, Response response, Link link, Pages.View view) {
        String browser = Guards.identify(request, response, root());
        return new Reply(status, HTML, pages().vault(link, links.minutesLeft(link), browser, services, view));
    }

    private Reply gone() {
        return message(
                404,
                "This link is no longer good",
                "A link lasts 15 minutes, or until you finish. What you stored is kept. For a new link, send /login in"
                        + " a private chat.");
    }

    private Reply crossSite() {
        return message(
                403,
                "Nothing was changed",
                "The request did not come from the login page. Open your link again, with cookies allowed.");
    }

    private Reply message(int status, String title, String text) {
        return new Reply(status, HTML, pages().message(title, text));
    }

    /** A fault of the server's disk goes to the operator too, who alone can mend it. */
    private static String explain(MikanException problem) {
        String message = String.valueOf(problem.getMessage());
        if (problem.kind() == Kind.STORAGE) {
            LOG.log(Level.WARNING, message);
        }
        return message;
    }

    private static String parameter(Request request, String name) {
        return Objects.requireNonNullElse(
                Request.extractQueryParameters(request).getValue(name), "");
    }

    /** Where browsers see the routes. Never taken from a request, whose sender chooses the Host header. */
    private URI root() {
        return URI.create(address.get() + ROOT);
    }

    private Pages pages() {
        return new Pages(root().getRawPath());
    }
}
