/**
 * E2B's API, over the public one. {@link dev.mikan.app.e2b.E2bHandler} is the way in, and docs/guides/e2b.md says what works.
 *
 * <p>It has two halves, as E2B has. The <em>platform</em> makes and ends sandboxes, and takes the key. <em>envd</em>, which at
 * E2B is a program inside each sandbox, runs commands and handles files, and takes that sandbox's token. Most of envd speaks
 * Connect, with JSON.
 */
@NullMarked
package dev.mikan.app.e2b;

import org.jspecify.annotations.NullMarked;
