/** The audit log. It avoids libraries and loads few JDK classes, to keep the start of {@code mikan exec} fast. */
@NullMarked
package dev.mikan.app.audit;

import org.jspecify.annotations.NullMarked;
