package dev.mikan.tools;

import java.io.IOException;
import java.io.InputStream;

/** Text that is too large to hold as a string. It can stand for the argument {@code content} of {@code write}. */
public interface ToolContent {
    /** Its length in bytes of UTF-8. */
    long size() throws IOException;

    /** Its UTF-8, from the start. This may be called more than once, and the stream needs no closing. */
    InputStream open() throws IOException;
}
