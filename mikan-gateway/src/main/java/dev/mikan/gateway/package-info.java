/** The gateway of the filtered network. mikan finds it on the class path; nothing here is API. */
@NullMarked
package dev.mikan.gateway;

import org.jspecify.annotations.NullMarked;
