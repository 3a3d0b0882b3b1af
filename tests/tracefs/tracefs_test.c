#include "harness/test.h"
#include "tracefs/events.h"
#include "tracefs/functions.h"
#include "tracefs/tracefs.h"

#include <unistd.h>

static struct arena arena;
static struct error err;

static event_name_vec list_events(const char *category, const char *name) {
    event_name_vec found = {0};
    expect_that(tracefs_list_events(&arena, category, name, &found, &err), "%s", err.what);
    return found;
}

TEST_EVERYWHERE(tracefs_lists_events_by_glob_and_leaves_no_mount) {
    const char *mounts = load_file("/proc/self/mounts");
    event_name_vec found = list_events("sys*", "sys_e*_getppi?");
    expect_int(found.len, 2);
    expect_text(found.items[0].category, "syscalls");
    expect_text(found.items[0].name, "sys_enter_getppid");
    expect_text(found.items[1].name, "sys_exit_getppid");
    expect_int(list_events("sched", "sched_switch").len, 1);
    expect_int(list_events("sched", "enable").len, 0);
    expect_int(list_events("sched", "..").len, 0);
    expect_int(list_events("*", "bprint").len, 0);
    expect_text(load_file("/proc/self/mounts"), mounts);
}

TEST_EVERYWHERE(tracefs_describes_each_kind_of_field) {
    const struct event_format *format = tracefs_event_format(&arena, "sched", "sched_switch", &err);
    expect(format && format->id > 0);
    expect(event_format_field(format, "common_pid")->is_common);
    const struct event_field *field = event_format_field(format, "prev_comm");
    expect(field->kind == FIELD_ARRAY && field->is_string && !field->is_common);
    expect_text(field->type, "char");
    expect_int(field->array_len, 16);
    field = event_format_field(format, "next_pid");
    expect(field->kind == FIELD_SCALAR && field->is_signed && field->size == 4);
    expect_text(field->declaration, "pid_t next_pid");

    format = tracefs_event_format(&arena, "sched", "sched_process_exec", &err);
    field = event_format_field(format, "filename");
    expect(field->kind == FIELD_DATA_LOC && field->is_string);
    expect_text(field->declaration, "__data_loc char[] filename");

    format = tracefs_event_format(&arena, "raw_syscalls", "sys_enter", &err);
    field = event_format_field(format, "args");
    expect(field->array_len == 6 && field->element_size == 8);
    expect_text(field->declaration, "unsigned long args[6]");
}

TEST(tracefs_understands_every_format) {
    event_name_vec all = list_events("*", "*");
    expect(all.len > 100);
    vec_each (event, &all)
        expect_that(tracefs_event_format(&arena, event->category, event->name, &err), "%s",
                    err.what);
}

TEST(tracefs_names_the_nearest_event) {
    expect(!tracefs_event_format(&arena, "sched", "sched_swich", &err));
    expect_text(err.what, "no tracepoint is called sched:sched_swich");
    expect_text(err.advice, "did you mean 'sched_switch'?");
    tracefs_no_such_event("irq", "sched_switch", &err);
    expect_text(err.advice, "did you mean 'sched:sched_switch'?");
    tracefs_no_such_event("syscals", "*", &err);
    expect_text(err.advice, "did you mean 'syscalls'?");
}

TEST(tracefs_says_what_an_ordinary_user_lacks) {
    expect(setuid(65534) == 0);
    expect(!tracefs_event_format(&arena, "sched", "sched_switch", &err));
    expect_contains(err.what, "needs root");
}

TEST(tracefs_reads_functions_from_a_file) {
    save_file("list", "\ufeffvfs_write\r\nvfs_read\r\n\r\nvfs_read\nxfs_read [xfs]\r\n"
                      "__ftrace_invalid_address___64");
    kernel_function_vec all = {0}, found = {0};
    expect(kernel_functions_load(&arena, "list", &all, &err));
    kernel_functions_match(&arena, &all, NULL, "*", &found);
    expect_int(found.len, 3);
    expect_text(found.items[1].name, "vfs_write");
    expect_text(found.items[2].module, "xfs");
    found.len = 0;
    kernel_functions_match(&arena, &all, "vmlinux", "*read", &found);
    expect_int(found.len, 1);
    kernel_functions_no_match(&all, "vfs_wirte", &err);
    expect_text(err.advice, "did you mean 'vfs_write'?");
}
