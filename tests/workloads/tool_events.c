/* tool_events KIND: causes the events that the tests of the toolbox look for. It writes to the
 * guest's scratch disk and makes cgroups, so it belongs in the guest. */
// flags: -pthread -fno-omit-frame-pointer -fno-optimize-sibling-calls -fno-builtin
// -Wno-unused-result
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SCRATCH "/mnt/scratch/"
#define CGROUP "/sys/fs/cgroup/tool_events"
#define must(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum { PAGE = 4096, MB = 1 << 20 };

static char buffer[64 * 1024] __attribute__((aligned(PAGE)));

static pid_t in_child(void (*work)(void)) {
    pid_t pid = fork();
    must(pid >= 0);
    if (pid == 0) {
        work();
        _exit(7);
    }
    return pid;
}

static void reap(void) {
    while (wait(NULL) > 0)
        ;
}

static void put(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CREAT, 0644);
    must(fd >= 0 && write(fd, text, strlen(text)) >= 0);
    close(fd);
}

static void run_true(void) {
    execl("/bin/true", "true", "one", "", "two words", NULL);
}

static void do_nothing(void) {
}

static void kill_self(void) {
    kill(getpid(), SIGKILL);
}

static void *thread_main(void *unused) {
    return unused;
}

static void processes(void) {
    pthread_t thread;
    in_child(run_true);
    in_child(do_nothing);
    in_child(kill_self);
    reap();
    must(pthread_create(&thread, NULL, thread_main, NULL) == 0);
    pthread_join(thread, NULL);
    kill(0x7ffffff, SIGUSR1);
}

static void privileges(void) {
    must(setresuid(1234, 1235, 1236) == 0 && setuid(0) < 0 && chroot("/") < 0);
}

static __attribute__((noinline)) void nap(void) {
    usleep(50000);
}

static __attribute__((noinline)) void wait_on_futex(void) {
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 20000000});
}

static void waits(void) {
    nap();
    wait_on_futex();
}

static void files(void) {
    struct stat status;
    char never_seen[64];
    int fd = openat(AT_FDCWD, SCRATCH "first", O_RDWR | O_CREAT | O_TRUNC, 0644);
    must(fd >= 0 && write(fd, buffer, 3 * PAGE) > 0 && fsync(fd) == 0);
    must(pread(fd, buffer, PAGE, 0) == PAGE && pread(fd, buffer, PAGE, PAGE) == PAGE);
    must(mmap(NULL, 3 * PAGE, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED);
    snprintf(never_seen, sizeof(never_seen), SCRATCH "missing-%d", getpid());
    must(open(never_seen, O_RDONLY) < 0 && stat(never_seen, &status) < 0);
    must(rename(SCRATCH "first", SCRATCH "second") == 0 && unlink(SCRATCH "second") == 0);
}

static void dirty_pages(void) {
    int fd = open(SCRATCH "dirty", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    must(fd >= 0 && write(fd, buffer, sizeof(buffer)) > 0 && syncfs(fd) == 0);
    unlink(SCRATCH "dirty");
}

static void mounts(void) {
    must(unshare(CLONE_NEWNS) == 0 && mount("ours", SCRATCH, "tmpfs", 0, NULL) == 0);
    must(umount(SCRATCH) == 0 && umount("/no/such/place") < 0);
}

/* Five reads of one page, from sector 409600 on. */
static void disk(void) {
    int fd = open("/dev/vda", O_RDONLY | O_DIRECT);
    for (int i = 0; i < 5; i++)
        must(pread(fd, buffer, PAGE, (200L + i) * MB) == PAGE);
}

static void spin(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        ;
}

/* Three processes want CPU 1. */
static void crowd(void) {
    cpu_set_t second = {0};
    CPU_SET(1, &second);
    must(sched_setaffinity(0, sizeof(second), &second) == 0);
    for (int i = 0; i < 3; i++)
        in_child(spin);
    reap();
}

static void touch_pages(size_t count) {
    char *memory =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(memory != MAP_FAILED);
    madvise(memory, count * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * PAGE] = 1;
}

static void faults(void) {
    touch_pages(2000);
}

static void outgrow_cgroup(void) {
    put(CGROUP "/cgroup.procs", "0");
    touch_pages(4000);
}

static void out_of_memory(void) {
    put("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
    must(mkdir(CGROUP, 0755) == 0);
    put(CGROUP "/memory.max", "2M");
    in_child(outgrow_cgroup);
    reap();
    rmdir(CGROUP);
}

/* Leaves 3 x 1000 bytes, and frees more. */
static __attribute__((noinline)) void leak(void) {
    for (int i = 0; i < 3; i++) {
        static void *volatile kept;
        kept = realloc(calloc(10, 10), 1000); // NOLINT(clang-analyzer-unix.Malloc)
        must(kept);
        free(malloc(50000));
    }
}

static int terminal;

static void read_terminal(void) {
    read(terminal, buffer, sizeof(buffer));
}

static void await_read(pid_t pid) {
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
    for (int number = -1; number != SYS_read; usleep(1000)) {
        FILE *file = fopen(path, "r");
        must(file);
        fscanf(file, "%d", &number); // NOLINT(cert-err34-c): it reads "running" until then
        fclose(file);
    }
}

/* The first reader of a terminal holds a mutex, for which the second must wait. */
static void kernel_lock(void) {
    int keyboard;
    must(openpty(&keyboard, &terminal, NULL, NULL, NULL) == 0);
    await_read(in_child(read_terminal));
    await_read(in_child(read_terminal));
    must(write(keyboard, "a\nb\n", 4) == 4);
    reap();
}

static void syscalls(void) {
    for (int i = 0; i < 100; i++)
        syscall(SYS_getppid);
    must(chdir("/dev/null") < 0);
}

#define KIND(name)                                                                                 \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*cause)(void);
    } kinds[] = {KIND(processes), KIND(privileges),  KIND(waits),        KIND(files), KIND(mounts),
                 KIND(disk),      KIND(dirty_pages), KIND(crowd),        KIND(leak),  KIND(faults),
                 KIND(syscalls),  KIND(kernel_lock), KIND(out_of_memory)};
    for (size_t i = 0; argc == 2 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].cause();
            return 0;
        }
    }
    return 2;
}
