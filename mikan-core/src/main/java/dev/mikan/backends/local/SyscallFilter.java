package dev.mikan.backends.local;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The seccomp program that every process of a sandbox runs under. It closes the parts of the kernel that ordinary
 * programs do not use, and where most ways out of a namespace have been found.
 *
 * <p>A call that is listed here fails with EPERM. One that is newer than this list fails with ENOSYS, as on an older
 * kernel, so that libraries fall back to the call that it replaces.
 */
final class SyscallFilter {
    private static final int NONE = -1;

    /** A system call, with its numbers on x86-64, on i386, and in the table that all newer processors share. */
    private record Call(String name, int x64, int i386, int generic) {
        /** From 403 on, the numbers are the same everywhere. */
        Call(String name, int number) {
            this(name, number, number, number);
        }
    }

    private static final List<Call> REFUSED = List.of(
            // Mounts and namespaces.
            new Call("mount", 165, 21, 40),
            new Call("umount", NONE, 22, NONE),
            new Call("umount2", 166, 52, 39),
            new Call("pivot_root", 155, 217, 41),
            new Call("setns", 308, 346, 268),
            new Call("open_by_handle_at", 304, 342, 265),
            new Call("open_tree", 428),
            new Call("move_mount", 429),
            new Call("fsopen", 430),
            new Call("fsconfig", 431),
            new Call("fsmount", 432),
            new Call("fspick", 433),
            new Call("mount_setattr", 442),
            // Large interfaces that need no privilege.
            new Call("bpf", 321, 357, 280),
            new Call("perf_event_open", 298, 336, 241),
            new Call("userfaultfd", 323, 374, 282),
            new Call("fanotify_init", 300, 338, 262),
            new Call("io_uring_setup", 425),
            new Call("io_uring_enter", 426),
            new Call("io_uring_register", 427),
            // The kernel's keyrings, which hold the keys of mikan's own session.
            new Call("add_key", 248, 286, 217),
            new Call("request_key", 249, 287, 218),
            new Call("keyctl", 250, 288, 219),
            // Other processes' descriptors and pages.
            new Call("kcmp", 312, 349, 272),
            new Call("move_pages", 279, 317, 239),
            new Call("migrate_pages", 256, 294, 238),
            new Call("pidfd_getfd", 438),
            new Call("process_madvise", 440),
            // The machine as a whole.
            new Call("syslog", 103, 103, 116),
            new Call("acct", 163, 51, 89),
            new Call("reboot", 169, 88, 142),
            new Call("swapon", 167, 87, 224),
            new Call("swapoff", 168, 115, 225),
            new Call("quotactl", 179, 131, 60),
            new Call("quotactl_fd", 443),
            new Call("vhangup", 153, 111, 58),
            new Call("init_module", 175, 128, 105),
            new Call("finit_module", 313, 350, 273),
            new Call("delete_module", 176, 129, 106),
            new Call("kexec_load", 246, 283, 104),
            new Call("kexec_file_load", 320, NONE, 294),
            new Call("settimeofday", 164, 79, 170),
            new Call("stime", NONE, 25, NONE),
            new Call("clock_settime", 227, 264, 112),
            new Call("clock_settime64", 404),
            new Call("ioperm", 173, 101, NONE),
            new Call("iopl", 172, 110, NONE),
            // Obsolete.
            new Call("lookup_dcookie", 212, 253, 18),
            new Call("sysfs", 139, 135, NONE),
            new Call("uselib", 134, 86, NONE),
            new Call("ustat", 136, 62, NONE),
            new Call("vm86", NONE, 166, NONE),
            new Call("vm86old", NONE, 113, NONE));

    private static final Call CLONE = new Call("clone", 56, 120, 220);
    private static final Call UNSHARE = new Call("unshare", 272, 310, 97);
    private static final Call SOCKET = new Call("socket", 41, 359, 198);

    /** These two keep their arguments in memory, where a filter cannot read them. */
    private static final Call CLONE3 = new Call("clone3", 435);

    private static final Call SOCKETCALL = new Call("socketcall", NONE, 102, NONE);

    /** The last call of Linux 6.13. The calls of the x32 ABI lie above it too. */
    private static final int NEWEST_CALL = 466;

    /** CLONE_NEWNS, NEWCGROUP, NEWUTS, NEWIPC, NEWUSER, NEWPID and NEWNET. */
    private static final int NAMESPACE_FLAGS = 0x7e020000;

    private static final int CLONE_NEWTIME = 0x80;
    private static final int SYS_SOCKET = 1;
    private static final int AF_ALG = 38;

    /** It leads to a virtual machine's host, whatever the network namespace. */
    private static final int AF_VSOCK = 40;

    /** A calling convention, with the number by which seccomp names it. */
    private enum Abi {
        X86_64(0xc000003e),
        I386(0x40000003),
        AARCH64(0xc00000b7),
        RISCV64(0xc00000f3);

        private final int id;

        Abi(int id) {
            this.id = id;
        }

        int number(Call call) {
            return switch (this) {
                case X86_64 -> call.x64();
                case I386 -> call.i386();
                case AARCH64, RISCV64 -> call.generic();
            };
        }
    }

    /** One of classic BPF. A jump skips {@code ifTrue} or {@code ifFalse} instructions. */
    private record Instruction(int code, int ifTrue, int ifFalse, int value) {}

    private static final int LOAD = 0x20;
    private static final int IF_EQUAL = 0x15;
    private static final int IF_ABOVE = 0x25;
    private static final int IF_ANY_BIT = 0x45;
    private static final int RETURN = 0x06;

    private static final Instruction LOAD_NUMBER = new Instruction(LOAD, 0, 0, 0);
    private static final Instruction LOAD_ABI = new Instruction(LOAD, 0, 0, 4);

    /** Its low half, which is all that the kernel reads of a family or of these flags. */
    private static final Instruction LOAD_FIRST_ARGUMENT = new Instruction(LOAD, 0, 0, 16);

    private static final Instruction ALLOW = new Instruction(RETURN, 0, 0, 0x7fff0000);
    private static final Instruction EPERM = new Instruction(RETURN, 0, 0, 0x50000 | 1);
    private static final Instruction ENOSYS = new Instruction(RETURN, 0, 0, 0x50000 | 38);

    private SyscallFilter() {}

    /** The program as bubblewrap reads it. Empty for a processor whose calls are not known here. */
    static Optional<byte[]> forProcessor(String processor) {
        return switch (processor) {
            case "x86_64" -> Optional.of(program(Abi.X86_64, Abi.I386));
            case "aarch64" -> Optional.of(program(Abi.AARCH64));
            case "riscv64" -> Optional.of(program(Abi.RISCV64));
            default -> Optional.empty();
        };
    }

    private static byte[] program(Abi... abis) {
        var all = new ArrayList<>(List.of(LOAD_ABI));
        for (Abi abi : abis) {
            all.addAll(when(IF_EQUAL, abi.id, rules(abi)));
        }
        all.add(ENOSYS);
        ByteBuffer bytes = ByteBuffer.allocate(all.size() * 8).order(ByteOrder.LITTLE_ENDIAN);
        for (Instruction one : all) {
            bytes.putShort((short) one.code());
            bytes.put((byte) one.ifTrue()).put((byte) one.ifFalse()).putInt(one.value());
        }
        return bytes.array();
    }

    private static List<Instruction> rules(Abi abi) {
        var rules = new ArrayList<>(List.of(LOAD_NUMBER));
        rules.addAll(when(IF_ABOVE, NEWEST_CALL, List.of(ENOSYS)));
        rules.addAll(onCall(abi, CLONE3, List.of(ENOSYS)));
        rules.addAll(onCall(abi, CLONE, refuseArgument(IF_ANY_BIT, NAMESPACE_FLAGS)));
        rules.addAll(onCall(abi, UNSHARE, refuseArgument(IF_ANY_BIT, NAMESPACE_FLAGS | CLONE_NEWTIME)));
        rules.addAll(onCall(abi, SOCKET, refuseArgument(IF_EQUAL, AF_ALG, AF_VSOCK)));
        rules.addAll(onCall(abi, SOCKETCALL, refuseArgument(IF_EQUAL, SYS_SOCKET)));
        REFUSED.forEach(call -> rules.addAll(onCall(abi, call, List.of(EPERM))));
        rules.add(ALLOW);
        return rules;
    }

    private static List<Instruction> refuseArgument(int test, int... values) {
        var steps = new ArrayList<>(List.of(LOAD_FIRST_ARGUMENT));
        for (int value : values) {
            steps.addAll(when(test, value, List.of(EPERM)));
        }
        steps.add(ALLOW);
        return steps;
    }

    private static List<Instruction> onCall(Abi abi, Call call, List<Instruction> steps) {
        return abi.number(call) == NONE ? List.of() : when(IF_EQUAL, abi.number(call), steps);
    }

    /** Runs the steps, which end in a return, if the loaded value passes the test. */
    private static List<Instruction> when(int test, int value, List<Instruction> steps) {
        if (steps.size() > 255) {
            throw new IllegalArgumentException("A jump can skip 255 instructions at most.");
        }
        var all = new ArrayList<>(List.of(new Instruction(test, 0, steps.size(), value)));
        all.addAll(steps);
        return all;
    }
}
