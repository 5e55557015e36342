package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.mikan.Egress;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.OAuthTokens;
import dev.mikan.Vault;
import dev.mikan.app.login.LinkStore.Link;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/** The login page's routes, all under /login. A link's path is its only credential, so never log a path. */
final class LoginPage extends Handler.Abstract implements LoginLinks {
    private static final System.Logger LOG = System.getLogger(LoginPage.class.getName());
    private static final String HTML = "text/html; charset=utf-8";
    private static final String CALLBACK = "/oauth/callback";

    /** A chat app can take the punctuation after a link for a part of it. */
    private static final Pattern LINK = Pattern.compile("/login/([0-9a-f]{48})([^\\p{Alnum}/][^/]*)?");

    private final Supplier<URI> address;
    private final List<OAuthService> services;
    private final LinkStore links;
    private final UploadLimiter uploads = new UploadLimiter();

    private record PageReply(int status, String type, String body) {}

    /** {@code address} is where browsers reach the server. It is not asked for until the server is running. */
    LoginPage(Supplier<URI> address, List<OAuthService> services, InstantSource clock) {
        this.address = address;
        this.services = services;
        this.links = new LinkStore(clock);
    }

    @Override
    public URI issue(Vault vault) {
        return URI.create(root() + "/" + links.issue(vault, Optional.empty(), Delivery.ALL).token);
    }

    @Override
    public URI issue(Vault vault, Egress egress) {
        return issue(vault, egress, Delivery.ALL);
    }

    @Override
    public URI issue(Vault vault, Egress egress, Delivery delivery) {
        return URI.create(root() + "/" + links.issue(vault, Optional.of(egress), delivery).token);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        BrowserSecurity.setHeaders(response);
        PageReply reply;
        try {
            reply = route(request, response);
        } catch (MikanException e) {
            // NOT_FOUND is from the vault of a conversation that was purged during this request.
            reply = e.kind() == Kind.NOT_FOUND ? gone() : message(500, "That did not work", explain(e));
        } catch (RuntimeException e) {
            // Jetty would log the path with it, and the path is a link's secret.
            LOG.log(Level.ERROR, "The login page failed", e);
            reply = message(500, "That did not work", "mikan failed. Its log says why.");
        }
        return send(reply, response, callback);
    }

    /** For a request that the web server refuses itself. Its own page would quote its parser. */
    boolean answerMalformed(Request request, Response response, Callback callback) {
        BrowserSecurity.setHeaders(response);
        return send(
                message(
                        response.getStatus(),
                        "That did not work",
                        "The address or the request is damaged. Open your link again."),
                response,
                callback);
    }

    private static boolean send(PageReply reply, Response response, Callback callback) {
        response.setStatus(reply.status());
        response.getHeaders().put("Content-Type", reply.type());
        response.write(true, UTF_8.encode(reply.body()), callback);
        return true;
    }

    private PageReply route(Request request, Response response) {
        String path = requireNonNullElse(request.getHttpURI().getPath(), "").replaceFirst("/$", "");
        Matcher token = LINK.matcher(path);
        Optional<Link> link = token.matches() ? links.find(token.group(1)) : Optional.empty();
        if (link.isPresent() && !link.get().isFinished() && request.getMethod().equals("GET")) {
            return show(request, response, link.get());
        }
        if (link.isPresent()
                && request.getMethod().equals("POST")
                && link.get().takesFormsOf(BrowserSecurity.browser(request).orElse(""))) {
            return submit(request, response, link.get());
        }
        return switch (request.getMethod() + " " + path) {
            case "GET /login/style.css" -> new PageReply(200, "text/css; charset=utf-8", Pages.asset("style.css"));
            case "GET /login/icon.svg" -> new PageReply(200, "image/svg+xml", Pages.asset("icon.svg"));
            case "GET /login" + CALLBACK -> completeSignIn(request, response);
            // A link preview's HEAD must not use up a sign-in or a confirmation.
            default -> request.getMethod().equals("HEAD") ? new PageReply(200, HTML, "") : gone();
        };
    }

    private PageReply show(Request request, Response response, Link link) {
        Optional<String> confirmation = Optional.ofNullable(link.confirmation.getAndSet(null));
        var view = new Pages.View(parameter(request, "add"), Map.of(), confirmation, Optional.empty());
        return vaultPage(200, request, response, link, view);
    }

    private PageReply submit(Request request, Response response, Link link) {
        Optional<String> browser = BrowserSecurity.browser(request);
        if (browser.isEmpty() || !BrowserSecurity.mayBeSameOrigin(request, root())) {
            return crossSite();
        }
        if (request.getLength() >= 0 && request.getLength() <= UploadLimiter.SMALL_BYTES) {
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

    private PageReply receive(Request request, Response response, Link link, String browser) {
        Form form = null;
        try {
            form = new Form(request);
            if (!BrowserSecurity.secretsEqual(browser, form.line(BrowserSecurity.BROWSER))) {
                return crossSite();
            }
            // The link may have ended while the form was being read.
            if (links.find(link.token).isEmpty() || !link.takesFormsOf(browser)) {
                return gone();
            }
            return form.finishes()
                    ? finish(link, form, browser)
                    : link.isFinished() ? gone() : act(response, link, form, browser);
        } catch (MikanException e) {
            return e.kind() == Kind.NOT_FOUND || link.isFinished() ? gone() : problem(request, response, link, form, e);
        }
    }

    private PageReply finish(Link link, Form form, String browser) {
        Supplier<VaultChange> store = new FormActions(form, link.vault, link.isFiltered())::apply;
        List<String> stored = link.finish(browser, Optional.of(store).filter(unused -> form.holdsSomethingToStore()));
        return new PageReply(200, HTML, pages().done(link, stored));
    }

    private PageReply act(Response response, Link link, Form form, String browser) {
        return switch (form.line("action")) {
            case "sign-in" -> {
                OAuthService service = services.stream()
                        .filter(each -> each.id().equals(form.line("service"))
                                && each.missing().isEmpty())
                        .findFirst()
                        .orElseThrow(() -> new MikanException(Kind.INVALID, "That sign-in is not set up here."));
                var signIn = new SignIn(service, URI.create(root() + CALLBACK), browser);
                link.signIn.set(signIn);
                yield new PageReply(200, HTML, pages().redirect(service, signIn.authorizationUrl()));
            }
            default ->
                returnToPage(response, link, link.change(new FormActions(form, link.vault, link.isFiltered())::apply));
        };
    }

    private PageReply completeSignIn(Request request, Response response) {
        Predicate<SignIn> ours = signIn -> signIn.matches(
                parameter(request, "state"), BrowserSecurity.browser(request).orElse(""));
        Link link = links.findBySignIn(ours).orElse(null);
        SignIn signIn = link == null ? null : link.signIn.get();
        if (link == null || signIn == null || !ours.test(signIn)) {
            return signInOver();
        }
        try {
            return returnToPage(response, link, signIn.completeOnce(() -> {
                OAuthTokens tokens = signIn.exchange(name -> parameter(request, name));
                return link.change(() -> signIn.store(tokens, link.vault, link.isFiltered()));
            }));
        } catch (MikanException e) {
            return links.find(link.token).isEmpty() || link.isFinished()
                    ? signInOver()
                    : problem(request, response, link, null, e);
        }
    }

    /** Redirects, so that reloading the page repeats nothing. */
    private PageReply returnToPage(Response response, Link link, String confirmation) {
        link.confirmation.set(confirmation);
        response.getHeaders().put("Location", root().getRawPath() + "/" + link.token);
        return new PageReply(303, HTML, "");
    }

    private PageReply problem(
            Request request, Response response, Link link, @Nullable Form form, MikanException problem) {
        int status = switch (problem.kind()) {
            case TOO_LARGE -> 413;
            case BUSY -> 429;
            case STORAGE -> 500;
            default -> 400;
        };
        String open = form == null ? "" : form.line("action");
        Map<String, String> prefilled = form == null ? Map.of() : form.toCorrect();
        var view = new Pages.View(open, prefilled, Optional.empty(), Optional.of(explain(problem)));
        return vaultPage(status, request, response, link, view);
    }

    private PageReply vaultPage(int status, Request request, Response response, Link link, Pages.View view) {
        String browser = BrowserSecurity.identify(request, response, root());
        return new PageReply(status, HTML, pages().vault(link, links.minutesLeft(link), browser, services, view));
    }

    private PageReply gone() {
        return message(
                404,
                "This link is no longer good",
                "A link lasts 15 minutes, or until you finish. What you stored is kept. For a new link, send /login in"
                        + " a private chat.");
    }

    private PageReply signInOver() {
        return message(
                400,
                "This sign-in cannot be completed",
                "It is over, or it began in another browser, so this visit changed nothing. Open your login link in this"
                        + " browser to see what is stored, and to sign in from there.");
    }

    private PageReply crossSite() {
        return message(
                403,
                "Nothing was changed",
                "The request did not come from the login page. Open your link again, with cookies allowed.");
    }

    private PageReply message(int status, String title, String text) {
        return new PageReply(status, HTML, pages().message(title, text));
    }

    /** The message to show. The details of a storage error go to the log, because only the operator can fix it. */
    private static String explain(MikanException problem) {
        String message = String.valueOf(problem.getMessage());
        if (problem.kind() == Kind.STORAGE) {
            LOG.log(Level.WARNING, message);
            return "mikan could not read or write the vault. Tell whoever runs it: its log says why.";
        }
        return message;
    }

    private static String parameter(Request request, String name) {
        return requireNonNullElse(Request.extractQueryParameters(request).getValue(name), "");
    }

    /** The public URL of /login. It is never taken from a request, because the sender controls the Host header. */
    private URI root() {
        return URI.create(address.get() + "/login");
    }

    private Pages pages() {
        return new Pages(root().getRawPath());
    }
}
