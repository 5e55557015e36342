package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Changing a file that {@code read} shows with {@code [masked NAME]}. */
class MaskedFilesTest extends FilesFixture {
    private static final String LABEL = "[masked KEY]";

    @Test
    void aFileThatIsReadChangedAndWrittenBackKeepsItsValue() {
        put("env", "port=1\npassword=" + SECRET + "\n");

        assertThat(write("env", read("env").replace("port=1", "port=2")))
                .isEqualTo("Wrote env, and kept its masked values.");

        assertThat(stored("env")).isEqualTo("port=2\npassword=" + SECRET + "\n");
    }

    @Test
    void aLabelIsPutBackWhereverItLiesInALargeFile() {
        String content = ("橘".repeat(7) + SECRET + "\r\n").repeat(20_000);
        put("large", content);

        write("large", mask(content).replace("\r", ""));

        assertThat(stored("large").equals(content)).isTrue();
    }

    @Test
    void anEditMayTakeInALabelOrStandBesideIt() {
        put("edited", "port=1\npassword=" + SECRET + "\n");

        edit("edited", "1\npassword=" + LABEL, "2\npass='" + LABEL + "'");
        edit("edited", "port=2", "copy=" + LABEL);
        assertThat(stored("edited")).isEqualTo("copy=" + SECRET + "\npass='" + SECRET + "'\n");

        ok("edit", "path", "edited", "oldText", LABEL, "newText", "$KEY", "replaceAll", true);
        assertThat(stored("edited")).isEqualTo("copy=$KEY\npass='$KEY'\n");
    }

    @Test
    void aLabelNeverBringsAValueIntoAFileThatLacksIt() {
        put("other", "password=\n");

        assertThat(refusedWrite("new", "password=" + LABEL)).contains("does not hold", "use bash");
        assertThat(refusedWrite("other", "password=" + LABEL)).contains("does not hold");
        assertThat(refusedEdit("other", "=", "=" + LABEL)).contains("does not hold");

        assertThat(workspace.resolve("new")).doesNotExist();
        assertThat(stored("other")).isEqualTo("password=\n");
    }

    @Test
    void aRightGuessAtAPartOfAValueLooksLikeAWrongOne() {
        put("guess", "password=" + SECRET + "\nnext\n");

        assertThat(refusedEdit("guess", "password=hun", "x"))
                .isEqualTo(refusedEdit("guess", "password=xyz", "x"))
                .doesNotContain("hunter");
        assertThat(refusedEdit("guess", "value\nnext", "x")).isEqualTo(refusedEdit("guess", "vxlue\nnext", "x"));
        assertThat(refusedEdit("guess", "password = " + LABEL, "x")).endsWith("\npassword=" + LABEL);
        assertThat(refusedEdit("guess", "password=[masked", "x")).contains("inside a stand-in");
        assertThat(stored("guess")).isEqualTo("password=" + SECRET + "\nnext\n");
    }

    @Test
    void textInsideAValueIsNeitherCountedNorReplaced() {
        put("inside", "secret=" + SECRET + " 2 2");

        edit("inside", "secret", "key");
        assertThat(ok("edit", "path", "inside", "oldText", "2", "newText", "3", "replaceAll", true))
                .contains("2 occurrences");

        assertThat(stored("inside")).isEqualTo("key=" + SECRET + " 3 3");
    }

    @Test
    void aFileThatHoldsALabelsOwnTextIsChangedLikeAnyOther() {
        write("manual", "It shows [masked NAME].");
        edit("manual", "shows [masked NAME]", "prints [masked OTHER]");
        assertThat(stored("manual")).isEqualTo("It prints [masked OTHER].");

        put("manual", "It shows " + LABEL + ".");
        edit("manual", "shows " + LABEL, "prints " + LABEL);
        write("manual", read("manual") + " Yes.");
        assertThat(stored("manual")).isEqualTo("It prints " + LABEL + ". Yes.");
    }

    @Test
    void whereAFileHoldsBothEachKeepsItsMeaningOrTheCallIsRefused() {
        put("both", "doc: " + LABEL + "\nkey: " + SECRET + "\n");

        assertThat(refusedWrite("both", read("both"))).contains("two meanings", "Use edit");
        assertThat(refusedEdit("both", LABEL, "x")).contains("two meanings");
        assertThat(refusedEdit("both", "doc:", LABEL)).contains("two meanings");
        edit("both", "doc: " + LABEL, "text: " + LABEL);
        edit("both", "key: " + LABEL, "value: " + LABEL);

        assertThat(stored("both")).isEqualTo("text: " + LABEL + "\nvalue: " + SECRET + "\n");
    }

    @Test
    void aValueThatWasChangedOrRemovedSinceTheReadIsNotOverwritten() {
        sandbox.vault().putEnv("OLD", "a1B2c3D4e5f6");
        put("rotated", "token=a1B2c3D4e5f6");
        String shown = read("rotated");

        sandbox.vault().putEnv("OLD", "z9Y8x7W6v5u4");
        assertThat(refusedWrite("rotated", shown)).contains("does not hold");
        sandbox.vault().removeEnv("OLD");
        assertThat(refusedWrite("rotated", shown)).contains("does not hold");

        assertThat(stored("rotated")).isEqualTo("token=a1B2c3D4e5f6");
    }

    @Test
    void aLabelForValuesThatOverlapIsRefused() {
        sandbox.vault().putEnv("LEFT", "q1w2e3r4t5");
        sandbox.vault().putEnv("RIGHT", "r4t5y6u7i8");
        put("overlap", "a=q1w2e3r4t5y6u7i8");

        assertThat(refusedWrite("overlap", read("overlap"))).contains("cannot be put back");
        edit("overlap", "a=", "b=");

        assertThat(stored("overlap")).isEqualTo("b=q1w2e3r4t5y6u7i8");
    }

    @Test
    void aValueOfSeveralLinesKeepsItsOwnLineEnds() {
        String pem = "BEGIN\n$1\\k3y\nEND";
        sandbox.vault().putEnv("PEM", pem);
        put("pem", "a\r\n" + pem + "\r\n");

        write("pem", "b\n[masked PEM]\n");
        assertThat(refusedEdit("pem", "b\n[masked PEM]", "[masked PEM]\nb")).contains("cannot be put back");
        assertThat(stored("pem")).isEqualTo("b\r\n" + pem + "\r\n");

        put("pem", "a\n" + pem + "\n");
        edit("pem", "a\n[masked PEM]", "[masked PEM]\na");
        assertThat(stored("pem")).isEqualTo(pem + "\na\n");
    }

    @Test
    void plainConfigurationIsReadAsItIs() {
        sandbox.vault().putEnv("NODE_ENV", "production");
        sandbox.vault().putEnv("DB_HOST", "localhost");
        put("code", "production localhost " + SECRET);

        assertThat(read("code")).isEqualTo("production localhost " + LABEL);
    }
}
