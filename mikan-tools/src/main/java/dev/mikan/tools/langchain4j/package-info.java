/** The agent's tools for LangChain4j, which the program must depend on itself. */
@NullMarked
package dev.mikan.tools.langchain4j;

import org.jspecify.annotations.NullMarked;
