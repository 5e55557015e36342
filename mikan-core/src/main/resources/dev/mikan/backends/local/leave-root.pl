# Runs bubblewrap as an unprivileged user when mikan is root. Without capabilities, uid 0 still owns most of the host's
# files and devices, and the host's services still trust it on their sockets, so no sandbox may be uid 0 to the kernel.
#
# That user can neither reach nor write what the sandbox mounts. So each source is attached at /tmp/0, /tmp/1 and so on,
# in this process's own mount namespace. An "own" source is id-mapped: its owner's files appear as that user's, and new
# files get that owner on disk. A "plain" one is attached as it is.
#
# leave-root.pl ID [own|plain PATH]... -- PROGRAM ARGUMENT...
#
# Java cannot make these system calls. Their numbers are the same on every current architecture.
my ($OPEN_TREE, $MOVE_MOUNT, $FSOPEN, $FSCONFIG, $FSMOUNT, $CLONE3, $MOUNT_SETATTR) = (428, 429, 430, 431, 432, 435, 442);
my ($AT_FDCWD, $AT_SYMLINK_NOFOLLOW, $AT_EMPTY_PATH, $AT_RECURSIVE) = (-100, 0x100, 0x1000, 0x8000);
my ($OPEN_TREE_CLONE, $OPEN_TREE_CLOEXEC, $MOVE_MOUNT_F_EMPTY_PATH, $FS_CLOEXEC) = (1, 0x80000, 4, 1);
my ($FSCONFIG_CMD_CREATE, $MOUNT_ATTR_IDMAP, $CLONE_NEWUSER, $SIGCHLD) = (6, 0x100000, 0x10000000, 17);

my $id = shift;

sub call {
    my ($purpose, $number, @arguments) = @_;
    my $result = syscall($number, @arguments);
    die "as root, cannot $purpose: $!\n" if $result < 0;
    return $result;
}

# Maps the owner to the sandbox's user, and every other id to itself.
sub write_map {
    my ($file, $owner) = @_;
    my ($next, $rest) = ($owner + 1, $id - $owner - 1);
    my $map = ($owner > 0 ? "0 0 $owner\n" : '') . "$owner $id 1\n" . ($rest > 0 ? "$next $next $rest\n" : '');
    my $out;
    open($out, '>', $file) && syswrite($out, $map) or die "as root, cannot map user ids: $!\n";
}

# The kernel takes a mapping in the form of a user namespace, which only a process can create.
sub mapping {
    my ($uid, $gid) = @_;
    pipe(my $wait, my $release) or die "as root, cannot make a pipe: $!\n";
    my $pid = call('create a user namespace', $CLONE3, pack('Q8', $CLONE_NEWUSER, 0, 0, 0, $SIGCHLD), 64);
    if ($pid == 0) {
        close $release;
        <$wait>;
        exit;
    }
    write_map("/proc/$pid/uid_map", $uid);
    write_map("/proc/$pid/gid_map", $gid);
    open(my $namespace, '<', "/proc/$pid/ns/user") or die "as root, cannot open a user namespace: $!\n";
    close $release;
    waitpid($pid, 0);
    return $namespace;
}

sub attach {
    my ($tree, $target) = @_;
    call("attach $target", $MOVE_MOUNT, $tree, '', $AT_FDCWD, $target, $MOVE_MOUNT_F_EMPTY_PATH);
}

my (@trees, %mappings);
while ((my $kind = shift) ne '--') {
    my $path = shift;
    my $flags = $OPEN_TREE_CLONE | $OPEN_TREE_CLOEXEC | $AT_RECURSIVE | $AT_SYMLINK_NOFOLLOW;
    my $tree = call("mount $path", $OPEN_TREE, $AT_FDCWD, $path, $flags);
    if ($kind eq 'own') {
        my ($uid, $gid) = (stat "/proc/self/fd/$tree")[4, 5];
        my $attributes = pack('Q4', $MOUNT_ATTR_IDMAP, 0, 0, fileno($mappings{"$uid:$gid"} //= mapping($uid, $gid)));
        call("make an id-mapped mount of $path", $MOUNT_SETATTR, $tree, '', $AT_EMPTY_PATH | $AT_RECURSIVE, $attributes, 32);
    }
    push @trees, $tree;
}

my $tmpfs = call('mount a tmpfs', $FSOPEN, 'tmpfs', $FS_CLOEXEC);
call('mount a tmpfs', $FSCONFIG, $tmpfs, $FSCONFIG_CMD_CREATE, 0, 0, 0);
attach(call('mount a tmpfs', $FSMOUNT, $tmpfs, $FS_CLOEXEC, 0), '/tmp');
for my $index (0 .. $#trees) {
    my $target = "/tmp/$index";
    -d "/proc/self/fd/$trees[$index]" ? mkdir($target) : open(my $file, '>', $target);
    attach($trees[$index], $target);
}

($(, $)) = ($id, "$id $id");
($<, $>) = ($id, $id);
die "as root, cannot become user $id: $!\n" if grep { $_ != $id } $<, $>, split(' ', $(), split(' ', $));
exec { $ARGV[0] } @ARGV or die "as root, cannot run $ARGV[0] as user $id: $!\n";
