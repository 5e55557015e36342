package dev.mikan.testing;

/** Scripts for a Debian guest that needs no network to install packages. */
public final class AptRepository {
    /**
     * Makes a repository in {@code /tmp/apt}. The package {@code greeter} has the program {@code greet}. The package
     * {@code service} adds the user {@code service}, and gives it {@code /var/lib/service} with the setgid bit.
     */
    public static final String BUILD = """
            set -e
            mkdir -p /tmp/apt && cd /tmp/apt
            mkdir -p greeter/DEBIAN greeter/usr/bin service/DEBIAN service/var/lib/service
            printf '#!/bin/sh\\necho greetings\\n' >greeter/usr/bin/greet
            printf '#!/bin/sh -e\\nuseradd -r service\\nchown service: /var/lib/service\\nchmod 2750 /var/lib/service\\n' >service/DEBIAN/postinst
            chmod 755 greeter/usr/bin/greet service/DEBIAN/postinst */DEBIAN
            for name in greeter service; do
                printf 'Package: %s\\nVersion: 1\\nArchitecture: all\\nMaintainer: T <t@example.test>\\nDescription: test\\n' $name >$name/DEBIAN/control
                dpkg-deb --root-owner-group -Zgzip -b $name $name.deb >/dev/null
                cat $name/DEBIAN/control
                printf 'Filename: ./%s.deb\\nSize: %s\\nSHA256: %s\\n\\n' $name $(wc -c <$name.deb) $(sha256sum <$name.deb | cut -c -64)
            done >Packages
            printf 'Date: %s\\nSHA256:\\n %s %s Packages\\n' "$(date -Ru)" $(sha256sum <Packages | cut -c -64) $(wc -c <Packages) >Release
            """;

    /** Also makes it apt's only source. With {@code copy:}, apt downloads as it does from a server. */
    public static final String USE = BUILD + """
            rm -f /etc/apt/sources.list.d/*
            echo 'deb [trusted=yes] copy:/tmp/apt ./' >/etc/apt/sources.list
            """;

    private AptRepository() {}
}
