package dev.mikan.tools;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** A file tool's call that is nearly right runs, or gets the way forward. */
class NearMissesTest extends FilesFixture {
    private static final String CODE =
            "import os\n\ndef greet(name):\n\tprint(\"it’s\", name)  \n\treturn compute_total(name, 1)\n";

    @Test
    void anEditThatMissesByWhiteSpaceOrQuotesIsShownTheLinesToCopy() {
        put("code", CODE);

        String reply = refusedEdit("code", "def greet(name):\n    print('it's', name)\n", "x");

        assertThat(reply).contains("0 times", "white space, quotes", "lines 3 to 4", "U+2019", "has tabs");
        assertThat(stored("code")).isEqualTo(CODE);
        edit("code", reply.substring(reply.indexOf('\n') + 1), "pass");
        assertThat(stored("code")).isEqualTo("import os\n\npass\n\treturn compute_total(name, 1)\n");
    }

    @Test
    void otherSlipsAreNamed() {
        put("slips", CODE);

        assertThat(refusedEdit("slips", "     1\timport os\n     2\t\n     3\tdef", "x"))
                .contains("line numbers", "lines 1 to 3");
        assertThat(refusedEdit("slips", "import os\\n\\ndef", "x")).contains("backslashes", "lines 1 to 3");
        assertThat(refusedEdit("slips", "def hello(name):", "def greet(name):")).contains("made before");
        assertThat(refusedEdit("slips", "def greet(name):\n\tpass", "x")).contains("nearest is in lines 3 to 4");
        assertThat(refusedEdit("slips", "return compute_total(name, 2)", "x"))
                .endsWith("\n\treturn compute_total(name, 1)");
        assertThat(refusedEdit("slips", "nothing like this", "x")).contains("Read the file again");
        assertThat(refusedEdit("slips", "", "x")).contains("write the whole file");
        assertThat(edit("slips", "import", "import")).contains("are the same");
    }

    @Test
    void theLinesThatAreShownAreBounded() {
        put("minified", "a = 1;" + "\u0301\u0316".repeat(200_000));

        assertThat(refusedEdit("minified", "a=1;", "x")).hasSizeLessThan(7000).contains("Cut here");
    }

    @Test
    void severalMatchesAreNamedByLineOrAllReplaced() {
        put("several", CODE);

        assertThat(refusedEdit("several", "name", "who")).contains("3 times", "lines 3, 4, 5", "replaceAll");
        assertThat(ok("edit", "path", "several", "old_string", "name", "new_string", "who", "replace_all", "true"))
                .isEqualTo("Replaced 3 occurrences in several.");

        assertThat(stored("several")).isEqualTo(CODE.replace("name", "who"));
    }

    @Test
    void aReadWithBlankOrUnlimitedNumbersGivesTheFileFromItsStart() {
        put("two", "a\nb\n");

        assertThat(ok("read", "path", "two", "offset", 0, "limit", 0)).isEqualTo("a\nb\n");
        assertThat(ok("read", "path", "two", "offset", "", "limit", -1, "description", "Look"))
                .isEqualTo("a\nb\n");
        assertThat(ok("read", "path", "two", "offset", "0", "limit", 1.0)).startsWith("a\n[Lines 1 to 1 of 2");
        assertThat(failed("read", "path", "two", "offset", -5)).contains("'offset' must be");
    }

    @Test
    void aNameThatOnlyLooksDifferentIsFound() {
        String stored = "Jo’s cafe\u0301/Shot 9.00\u202fPM.txt";
        String typed = "Jo's café/Shot 9.00 PM.txt";
        put(stored, "one\n");

        assertThat(read(typed))
                .startsWith("one\n[The file's exact path is '" + stored + "'")
                .contains("U+202F");
        assertThat(edit(typed, "one", "two")).contains("exact path");

        assertThat(stored(stored)).isEqualTo("two\n");
    }

    @Test
    void aWriteTakesItsNameAsGivenAndTellsOfATwin() {
        put("twins/a\u00a0b", "old");

        assertThat(write("twins/a b", "new")).contains("new file", "U+00A0");

        assertThat(stored("twins/a\u00a0b")).isEqualTo("old");
        assertThat(read("twins/a b")).isEqualTo("new");
        assertThat(failed("read", "path", "twins/a\u202fb")).contains("Did you mean", "' or '");
    }

    @Test
    void anyOtherNearNameIsOnlyOffered() {
        put("near/Read me.md", "text");
        put("near/config.yaml", "text");
        put("near/" + SECRET + ".txt", "text");

        assertThat(failed("read", "path", "near/read\\ me.md")).contains("does not exist", "mean 'near/Read me.md'?");
        assertThat(failed("read", "path", "Near/config.json")).contains("mean 'near/config.yaml'?");
        assertThat(refusedEdit("near/confgi.yaml", "text", "x")).contains("mean 'near/config.yaml'?");
        assertThat(failed("read", "path", "near/" + SECRET)).contains("mean 'near/[masked KEY].txt'?");
        assertThat(failed("read", "path", "near/unrelated")).endsWith("Check the path.");
        assertThat(failed("read", "path", "no/such/place")).endsWith("Check the path.");
        assertThat(stored("near/config.yaml")).isEqualTo("text");
    }
}
