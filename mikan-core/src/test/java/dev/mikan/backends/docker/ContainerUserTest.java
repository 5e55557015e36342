package dev.mikan.backends.docker;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContainerUserTest {
    private static final String PASSWD = """
            root:x:0:0:root:/root:/bin/bash
            daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
            node:x:1000:1000::/home/node:/bin/sh
            """;

    @ParameterizedTest
    @CsvSource({
        // The image's user, image.user, mikan's uid, rootless; then the user, the access, the home and a new entry.
        "'', , 0, false, 0, given:0:0, /root, ",
        "node, , 0, false, node, given:1000:1000, /home/node, ",
        "node:staff, , 0, false, node:staff, given:1000:50, /home/node, ",
        "4000, , 0, false, 4000, given:4000:0, /home/mikan, mikan:x:4000:0::/home/mikan:/bin/sh",
        "daemon, , 0, false, daemon, given:1:1, /home/mikan, daemon:x:1:1:daemon:/home/mikan:/usr/sbin/nologin",
        "'', , 501, false, 501:20, owner, /root, mikan:x:501:20::/root:/bin/sh",
        "'', , 1000, false, 1000:20, owner, /root, node:x:1000:1000::/root:/bin/sh",
        "node, , 501, true, 0:0, owner, /home/node, root:x:0:0:root:/home/node:/bin/bash",
        "'', node, 1000, false, 1000:20, owner, /home/node, ",
        "node, root, 501, false, 0:20, group, /root, ",
        "'', node, 1000, true, 1000:0, group, /home/node, "
    })
    void theUserCanAlwaysReachItsDirectoriesAndHasAnEntryWithItsHome(
            String imageUser,
            String chosen,
            int uid,
            boolean rootless,
            String user,
            String access,
            String home,
            String entry) {
        ContainerUser account = ContainerUser.resolve(
                new ContainerUser.ImageUsers(imageUser, "", PASSWD, "staff:x:50:\n"),
                Optional.ofNullable(chosen),
                new ContainerUser.HostUser(uid, 20, rootless));
        assertThat(List.of(account.user(), account.access().label(), account.imageHome()))
                .containsExactly(user, access, home);
        assertThat(account.passwd().stream()
                        .flatMap(String::lines)
                        .filter(line -> !PASSWD.contains(line))
                        .findAny())
                .isEqualTo(Optional.ofNullable(entry));
    }

    @ParameterizedTest
    @CsvSource({
        "/data/home/, /data/home",
        "/, /root",
        "/workspace/x, /root",
        "/home/../etc, /root",
        "relative, /root",
        "//etc/, /root"
    })
    void theImagesHomeVariableCountsUnlessAMountThereWouldDoHarm(String variable, String home) {
        assertThat(ContainerUser.resolve(
                                new ContainerUser.ImageUsers("", variable, "", ""),
                                Optional.empty(),
                                new ContainerUser.HostUser(0, 0, false))
                        .imageHome())
                .isEqualTo(home);
    }
}
