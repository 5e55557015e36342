package dev.mikan.backends.docker;

import dev.mikan.internal.guest.SystemOptions;
import dev.mikan.spi.MachineSpec;
import dev.mikan.spi.SettingValues;
import dev.mikan.spi.SettingsSection;
import java.util.Optional;

/**
 * The settings that only {@code image:} has.
 *
 * @param subnetPool an IPv4 range with room for at least one conversation's /29
 */
record ImageOptions(Subnet subnetPool, Optional<String> user, Optional<String> runtime, SystemOptions system) {
    static ImageOptions read(SettingsSection section) {
        section.refuseInTemplate("subnetPool");
        return new ImageOptions(
                section.scalar(
                                "subnetPool",
                                "an IPv4 range from /8 to /29, written with its first address, such as \"10.213.0.0/16\"",
                                ImageOptions::pool)
                        .orElseGet(() -> pool("10.213.0.0/16")),
                section.scalar(
                        "image.user",
                        "a user and an optional group, such as \"node\" or \"1000:1000\"",
                        SettingValues.matching("\\w[\\w.-]*(:\\w[\\w.-]*)?")),
                section.scalar(
                        "image.runtime", "a runtime's name, such as \"runsc\"", SettingValues.matching("[\\w./-]+")),
                SystemOptions.read(section));
    }

    static ImageOptions of(MachineSpec spec) {
        return spec.options(ImageOptions.class);
    }

    private static Subnet pool(String text) {
        // The round trip refuses leading zeros, and an address that is not the first of its range.
        Subnet pool = Subnet.parse(text)
                .filter(range -> range.toString().equals(text))
                .orElseThrow(IllegalArgumentException::new);
        int firstOctet = Integer.parseInt(text.substring(0, text.indexOf('.')));
        SettingValues.require(
                pool.prefix() >= 8 && pool.prefix() <= 29 && firstOctet != 0 && firstOctet != 127 && firstOctet < 224);
        return pool;
    }
}
