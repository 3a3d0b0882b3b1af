/* `trowel files` on each kind of file system and mount. */
#include "fanotify/watching.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(files_shows_a_bind_mount_by_the_path_that_was_asked_for) {
    enter_tmpfs();
    MUST("mkdir -p real/sub '../a bind'; mount --bind real '../a bind'");
    struct result r = watch_late("-f+ --under '../a bind'", "touch real/sub/1 elsewhere");
    expect_text(plain(r.out), "touch: +   /a bind/sub/1\n");
    r = watch_late("-f+ -c", "touch '../a bind/sub/2'");
    expect_text(plain(r.out), "touch: +   /m/real/sub/2\n");
    expect(chdir("../a bind") == 0);
    MUST("umount -l ../m");
    r = watch_late("-f+ -c", "unshare -m touch sub/3");
    expect_text(plain(r.out), "touch: +   /a bind/sub/3\n");
}

TEST(files_picks_up_later_mounts_and_lets_them_be_unmounted) {
    enter_tmpfs();
    MUST("mkdir later");
    struct job job =
        START("trowel", "files", "-f+", "--under", ".", "--tree", xasprintf("%d", getpid()));
    await_mark(&job, ".");
    for (int i = 0; i < 2; i++) {
        MUST("mount -t tmpfs test later");
        await_mark(&job, "later");
        MUST("mkdir later/d; touch later/d/%d", i);
        job_await(&job, xasprintf("/m/later/d/%d\n", i));
        MUST("umount later");
    }
    struct result r = job_finish(&job, SIGINT);
    expect_status(&r, 0);
    expect_int(count_matches(r.out, "^."), 4);
}

static void load_module(const char *name) {
    MUST("load() { local file=$(find /boot/modules -name \"${1//[-_]/[-_]}.ko*\") dependency; "
         "[[ $file && ! -d /sys/module/${1//-/_} ]] || return 0; xz -dcf $file >/tmp/$1.ko; "
         "for dependency in $(grep -aoPm1 '(?<=\\x00depends=)[\\w,-]*' /tmp/$1.ko | tr , ' '); "
         "do load $dependency; done; /run/guest/busybox insmod /tmp/$1.ko; }; load %s",
         name);
}

TEST_EVERYWHERE(files_gives_true_paths_on_an_overlay) {
    enter_tmpfs();
    if (!streq(test_place(), "here"))
        load_module("overlay");
    MUST("mkdir -p lower/d upper work ../merged; echo >lower/d/f; "
         "mount -t overlay test -o lowerdir=lower,upperdir=upper,workdir=work ../merged");
    struct result r = watch_late("--under ../merged", "cd ../merged; cat d/f >/dev/null\n"
                                                      "unshare -m sh -c 'echo >d/g'");
    expect_status(&r, 0);
    expect_text(plain(r.out), "cat: RCO /merged/d/f\nsh: CWO /merged/d/g\n");
    expect_text(plain(r.err),
                "trowel: /merged (overlay) does not report creating, deleting or renaming\n");
    r = watch_late("--under ../merged -f D", "true");
    expect_status(&r, 1);
    expect_contains(plain(r.err), "cannot watch /merged (overlay): ");
}

static void expect_exact_events(const char *folder) {
    expect(chdir(folder) == 0);
    MUST("mkdir -p old/deep");
    struct result r = watch_late("--under . -f 'W+D<'",
                                 "echo >old/deep/f; mv old new; rm new/deep/f; rmdir new/deep new");
    expect_empty(r.err);
    save_file("/tmp/events", plain(r.out));
    expect_text(shell("sed \"s| %s/| |g\" /tmp/events", plain(getcwd(NULL, 0))).out,
                "sh: +   old/deep/f\nsh: CW  old/deep/f\nmv: <>  old -> new\n"
                "rm: D   new/deep/f\nrmdir: D   new/deep\nrmdir: D   new\n");
    r = watch_late("-cj -f +", "touch kept");
    expect_contains(r.out, shell("stat --printf '{\"major\":%%Hd,\"minor\":%%Ld},\"inode\":%%i,' "
                                 "kept; rm kept")
                               .out);
}

GUEST_TEST(files_sees_exact_events_on_ext4) {
    enter_tmpfs();
    expect_exact_events("/mnt/scratch");
}

GUEST_TEST(files_sees_exact_events_on_btrfs_subvolumes) {
    enter_tmpfs();
    load_module("loop");
    load_module("btrfs");
    MUST(
        "truncate -s 128M disk; mkfs.btrfs -q disk; mkdir top sub; disk=$(losetup -f --show disk); "
        "mount $disk top && btrfs subvolume create top/@ && "
        "btrfs subvolume create top/@/nested && umount top && mount -o subvol=@ $disk sub");
    expect_exact_events("sub");
    expect_exact_events("nested");
}

GUEST_TEST(files_watches_the_whole_system_by_default) {
    enter_tmpfs();
    MUST("mkdir private");
    struct job job = START(trowel_called("fatrace"), "-u", "-f", "+");
    await_mark(&job, ".");
    await_mark(&job, "/mnt/scratch");
    MUST("touch one /mnt/scratch/two; rm /mnt/scratch/two");
    const char *script = "mount -t tmpfs test private; "
                         "while :; do touch private/three; rm private/three; sleep 0.2; done";
    struct job other = START("unshare", "-m", "sh", "-c", script);
    job_await(&job, "three");
    struct result r = job_finish(&job, SIGTERM);
    job_finish(&other, SIGKILL);
    expect_status(&r, 0);
    expect_line(plain(r.out), "touch [0:0]: +   /m/one");
    expect_line(plain(r.out), "touch [0:0]: +   /mnt/scratch/two");
    expect_line(plain(r.out),
                xasprintf("touch [0:0]: +   /proc/%d/root/m/private/three", other.pid));
    expect_lacks(r.out, "unknown");
    expect_contains(r.err, "cannot watch / (9p)");
}
