package dev.mikan.backends.docker.engine;

/**
 * An image's name, taken apart.
 *
 * @param repository as it was written, with its registry if it names one
 * @param version a tag or a digest; never empty, because a pull with none fetches every tag
 */
record ImageReference(String registry, String repository, String version) {
    static final String HUB = "docker.io";

    static ImageReference parse(String image) {
        String[] pinned = image.split("@", 2);
        String name = pinned[0];
        int colon = name.lastIndexOf(':');
        boolean tagged = colon > name.lastIndexOf('/');
        String repository = tagged ? name.substring(0, colon) : name;
        String version = pinned.length == 2 ? pinned[1] : tagged ? name.substring(colon + 1) : "latest";
        String first = repository.substring(0, Math.max(0, repository.indexOf('/')));
        boolean isHost = first.contains(".") || first.contains(":") || first.equals("localhost");
        return new ImageReference(isHost ? registryOf(first) : HUB, repository, version);
    }

    /** The registry that a host name or an address in {@code config.json} stands for. */
    static String registryOf(String address) {
        String host = address.replaceFirst("^https?://", "").split("/", 2)[0];
        return host.equals("index.docker.io") || host.equals("registry-1.docker.io") ? HUB : host;
    }
}
