package dev.mikan.contract;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceAccessMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** A test that runs beside the others of its suite, as conversations do. Most of their time is spent asleep. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@Test
@org.junit.jupiter.api.parallel.Execution(ExecutionMode.CONCURRENT)
@ResourceLock(value = Case.SANDBOX, mode = ResourceAccessMode.READ)
@interface Case {
    /** Held for writing by a test that breaks the sandbox, which in some modes all conversations share. */
    String SANDBOX = "the sandbox";
}
