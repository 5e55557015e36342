package dev.mikan.app.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mikan.EnvName;
import dev.mikan.LoginLinks;
import dev.mikan.MikanException;
import dev.mikan.MikanException.Kind;
import dev.mikan.Vault;
import dev.mikan.app.login.Links.Link;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HttpStatus;
import java.net.URI;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The login page's routes, all of which are under /login. */
final class LoginPage implements LoginLinks {
    private static final String ROOT = "/login";
    private static final String CALLBACK = "/oauth/callback";

    private final Supplier<URI> address;
    private final List<OAuthService> services;
    private final Links links;
    private final Uploads uploads = new Uploads();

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

    /** Adds the routes. They need no other authentication, and their paths must not be logged. */
    void mount(JavalinConfig config) {
        Form.configure(config);
        config.routes.get(ROOT + "/style.css", asset("style.css", "text/css; charset=utf-8"));
        config.routes.get(ROOT + "/icon.svg", asset("icon.svg", "image/svg+xml"));
        config.routes.get(ROOT + CALLBACK, guarded(this::completeSignIn));
        config.routes.get(ROOT + "/{token}", withLink(this::show));
        config.routes.post(ROOT + "/{token}", withLink(this::submit));
        config.routes.get(ROOT, guarded(this::showGone));
    }

    private void show(Context request, Link link) {
        showVault(
                request,
                link,
                new Pages.View(
                        parameter(request, "add"),
                        Map.of(),
                        Optional.ofNullable(link.news.getAndSet(null)),
                        Optional.empty()));
    }

    private void submit(Context request, Link link) {
        Optional<String> browser = Guards.browser(request);
        long length = request.req().getContentLengthLong();
        if (browser.isEmpty() || !Guards.mayBeSameOrigin(request, root())) {
            showCrossSite(request);
        } else if (length >= 0 && length <= Uploads.SMALL_BYTES) {
            receive(request, link, browser.get());
        } else if (uploads.enter(link.vault)) {
            try {
                receive(request, link, browser.get());
            } finally {
                uploads.leave(link.vault);
            }
        } else {
            Form.discardBody(request);
            showProblem(
                    request,
                    link,
                    null,
                    new MikanException(
                            Kind.BUSY, "Another large file is arriving, so nothing was stored. Try again shortly."));
        }
    }

    private void receive(Context request, Link link, String browser) {
        Form form = null;
        try {
            form = Form.read(request);
            if (!Guards.same(browser, form.line(Guards.BROWSER))) {
                showCrossSite(request);
            } else if (links.find(link.token).isEmpty()) {
                // It ended while the form was on its way.
                showGone(request);
            } else {
                act(request, link, form, browser);
            }
        } catch (MikanException e) {
            showProblem(request, link, form, e);
        }
    }

    private void act(Context request, Link link, Form form, String browser) {
        switch (form.line("action")) {
            case "finish" -> {
                links.spend(link);
                html(
                        request,
                        pages().message(
                                        "All done",
                                        "The link is spent. Go back to the chat: the next command gets what you stored."));
            }
            case "sign-in" -> {
                OAuthService service = services.stream()
                        .filter(each -> each.id().equals(form.line("service"))
                                && each.missing().isEmpty())
                        .findFirst()
                        .orElseThrow(() -> new MikanException(Kind.INVALID, "That sign-in is not set up here."));
                var signIn = new SignIn(service, URI.create(root() + CALLBACK), browser);
                link.signIn.set(signIn);
                html(request, pages().leaving(service, signIn.authorizationUrl()));
            }
            default -> returnToPage(request, link, form.apply(link.vault));
        }
    }

    private void completeSignIn(Context request) {
        Predicate<SignIn> ours = signIn -> signIn.matches(
                parameter(request, "state"), Guards.browser(request).orElse(""));
        Link link = links.findBySignIn(ours).orElse(null);
        SignIn signIn = link == null ? null : link.signIn.getAndSet(null);
        if (link == null || signIn == null || !ours.test(signIn)) {
            html(
                    request.status(HttpStatus.BAD_REQUEST),
                    pages().message(
                                    "This sign-in cannot be completed",
                                    "It is over, or it began in another browser. Nothing was stored. Open your login link in this"
                                            + " browser, and sign in from there."));
            return;
        }
        try {
            returnToPage(request, link, signIn.complete(name -> parameter(request, name), link.vault));
        } catch (MikanException e) {
            showProblem(request, link, null, e);
        }
    }

    /** Redirects, so that reloading the page repeats nothing. */
    private void returnToPage(Context request, Link link, String news) {
        link.news.set(news);
        request.status(HttpStatus.SEE_OTHER).header("Location", root().getRawPath() + "/" + link.token);
    }

    private void showProblem(Context request, Link link, @Nullable Form form, MikanException problem) {
        request.status(
                switch (problem.kind()) {
                    case TOO_LARGE -> HttpStatus.CONTENT_TOO_LARGE;
                    case BUSY -> HttpStatus.TOO_MANY_REQUESTS;
                    case STORAGE -> HttpStatus.INTERNAL_SERVER_ERROR;
                    default -> HttpStatus.BAD_REQUEST;
                });
        String open = form == null ? "" : form.line("action");
        // What stands in a variable's name by mistake is often the secret.
        boolean keepName = form != null && (open.equals("file") || EnvName.isValid(form.line("name")));
        Map<String, String> kept = Map.of(
                "name", form != null && keepName ? form.line("name") : "",
                "target", form == null ? "" : form.line("target"));
        showVault(request, link, new Pages.View(open, kept, Optional.empty(), Optional.of(explain(problem))));
    }

    private void showVault(Context request, Link link, Pages.View view) {
        html(request, pages().vault(link, links.minutesLeft(link), Guards.identify(request, root()), services, view));
    }

    private void showGone(Context request) {
        html(
                request.status(HttpStatus.NOT_FOUND),
                pages().message(
                                "This link is no longer good",
                                "A link lasts 15 minutes, or until you finish. What you stored is kept. For a new link, send /login in"
                                        + " a private chat."));
    }

    private void showCrossSite(Context request) {
        html(
                request.status(HttpStatus.FORBIDDEN),
                pages().message(
                                "Nothing was changed",
                                "The request did not come from the login page. Open your link again, with cookies allowed."));
    }

    private Handler withLink(BiConsumer<Context, Link> handler) {
        return guarded(request -> links.find(request.pathParam("token"))
                .ifPresentOrElse(link -> handler.accept(request, link), () -> showGone(request)));
    }

    private Handler guarded(Consumer<Context> handler) {
        return request -> {
            Guards.protect(request);
            try {
                handler.accept(request);
            } catch (MikanException e) {
                html(
                        request.status(HttpStatus.INTERNAL_SERVER_ERROR),
                        pages().message("That did not work", explain(e)));
            }
        };
    }

    private Handler asset(String name, String type) {
        return guarded(request -> request.contentType(type).result(Pages.asset(name)));
    }

    /** A fault of the server's disk goes to the operator too, who alone can mend it. */
    private static String explain(MikanException problem) {
        String message = String.valueOf(problem.getMessage());
        if (problem.kind() == Kind.STORAGE) {
            System.getLogger(LoginPage.class.getName()).log(System.Logger.Level.WARNING, message);
        }
        return message;
    }

    private static void html(Context request, String page) {
        request.contentType("text/html; charset=utf-8").result(page.getBytes(UTF_8));
    }

    private static String parameter(Context request, String name) {
        return Objects.requireNonNullElse(request.queryParam(name), "");
    }

    /** Where browsers see the routes. Never taken from a request, whose sender chooses the Host header. */
    private URI root() {
        return URI.create(address.get() + ROOT);
    }

    private Pages pages() {
        return new Pages(root().getRawPath());
    }
}
