/** The command line: it parses, calls the library and formats. Each subcommand is a class listed in {@code Main}. */
@NullMarked
package dev.mikan.app.cli;

import org.jspecify.annotations.NullMarked;
