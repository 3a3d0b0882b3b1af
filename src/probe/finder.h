/* The files, symbols and types in which probes are sought. Each is read once, when it is needed. */
#pragma once

#include "base/hashmap.h"
#include "sym/usdt.h"
#include "sys/cpus.h"
#include "tracefs/functions.h"
#include "types/btf.h"

struct probed_file {
    const char *name;      /* as the user or a process knows it */
    const char *held_path; /* leads to the very file that was read, while the finder lives */
    const char *real_path; /* from our root; NULL if it is deleted or in another namespace */
    struct elf_file *elf;
    int fd;
    bool is_kernel;
    bool has_read_sites;
    usdt_site_vec sites;
};

typedef VEC(struct probed_file *) probed_file_vec;

/* Start from {0}, and set what applies. */
struct probe_finder {
    int_vec pids;               /* the processes that are measured; freed with the finder */
    const char *const *command; /* or the command */
    bool everything;            /* or every process */
    const char *vmlinux;        /* the kernel's debug file, if the user names it */
    const char *source_root;
    bool without_inlined;   /* inlined copies of a function get no probe */
    bool with_usual_fields; /* a probe without arguments records those that are known */
    bool with_indexed;      /* the caller fills in fields that are `indexed` */
    bool is_offline;        /* nothing will be placed, so the files need not be this machine's */

    /* The rest is private. */
    struct arena arena;
    struct hashmap files; /* by device and inode */
    struct kernel_btf *btf;
    kernel_function_vec symbols, traceable;
    struct probed_file *kernel;
};

void probe_finder_free(struct probe_finder *finder);

/* As user_file_find. A library that is missing from /lib64 or the like is sought by its name. */
bool find_named_file(const char *name, pid_t pid, struct user_file *out, struct error *err);
/* Opens a file that may be closed afterwards. One file always gives the same result. */
struct probed_file *finder_open(struct probe_finder *finder, const struct user_file *file,
                                struct error *err);
/* Appends, once each, the files that a name or wildcard means; NULL means the measured program. */
bool finder_files(struct probe_finder *finder, const char *name, probed_file_vec *files,
                  struct error *err);
/* Appends a file unless it is there. */
void finder_add_file(struct probe_finder *finder, probed_file_vec *files, struct probed_file *file);

/* The kernel's debug file. */
struct probed_file *finder_kernel(struct probe_finder *finder, struct error *err);
struct kernel_btf *finder_btf(struct probe_finder *finder);
/* The functions in /proc/kallsyms. */
const kernel_function_vec *finder_kernel_symbols(struct probe_finder *finder);
/* Those that ftrace can reach, which is what a wildcard means; else the same as above. */
const kernel_function_vec *finder_traceable(struct probe_finder *finder);
