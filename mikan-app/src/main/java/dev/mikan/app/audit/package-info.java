/** The audit log. A one-off command writes to it too, so it loads little of the JDK and no library. */
@NullMarked
package dev.mikan.app.audit;

import org.jspecify.annotations.NullMarked;
