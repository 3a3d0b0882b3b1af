/* The options that several of the profiler's commands have. Each take_ function acts on the option
 * that was just returned, and is false with *err filled if that is wrong, or is OPTION_ERROR. */
#pragma once

#include "cli/command.h"
#include "perf/report.h"

enum {
    OPTION_FILTER = LONG_ONLY,
    OPTION_CALL_GRAPH,
    OPTION_OFF_CPU,
    OPTION_SYMFS,
    OPTION_TIME,
    OPTION_HEADER,
    OPTION_HEADER_ONLY,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_STDIO,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_PERCENT_LIMIT,
    OPTION_COMMS,
    OPTION_DSOS,
    OPTION_SYMBOLS,
    OPTION_OWN, /* a command's own long options count from here */
};

// clang-format off
#define SORT_OPTION                                                                                \
    {'s', "sort", "KEY,...", "group by comm, pid, tgid, cpu, dso, symbol, srcline or trace",       \
     "comm pid tgid cpu dso symbol srcline trace"}

#define TARGET_OPTIONS                                                                             \
    {'p', "pid", "PID,...", "measure these processes"},                                            \
    {'t', "tid", "TID,...", "measure these threads"},                                              \
    {'a', "all-cpus", NULL, "measure the whole system"},                                           \
    {'C', "cpu", "LIST", "measure only these CPUs, such as 0,2-3"},                                \
    {'u', "uid", "USER", "measure the processes that a user is running"},                          \
    {'G', "cgroup", "NAME,...", "measure only this cgroup, or one for each event in turn"},        \
    {'e', "event", "EVENT,...", "what to measure; see `trowel list`"},                             \
    {OPTION_FILTER, "filter", "EXPR", "keep only what matches, of the tracepoints in the last -e"}

#define SAMPLING_OPTIONS                                                                           \
    {'F', "freq", "HZ", "samples a second, or max"},                                               \
    {'c', "count", "N", "take a sample at every Nth event instead"},                               \
    {OPTION_CALL_GRAPH, "call-graph", "MODE", "dwarf[,BYTES] to unwind from so much stack, or fp", \
     "dwarf fp"},                                                                                  \
    {'m', "mmap-pages", "N", "each CPU's buffer, in pages or with K, M or G"}

#define INPUT_OPTIONS                                                                              \
    {'i', "input", "FILE", "the recording (default perf.data); - is standard input"},              \
    {'f', "force", NULL, "has no effect: anyone's recording is read"}

#define READING_OPTIONS                                                                            \
    INPUT_OPTIONS,                                                                                 \
    {OPTION_SYMFS, "symfs", "DIR", "look for the recorded programs below this folder"},            \
    {OPTION_TIME, "time", "FROM,UNTIL", "only the samples between two times, or shares: 0%-10%"},\
    {OPTION_HEADER, "header", NULL, "describe the recording first"},                               \
    {OPTION_HEADER_ONLY, "header-only", NULL, "only describe the recording"},                      \
    {OPTION_INLINE, "inline", NULL, "show inlined calls, from debug information"},                 \
    {OPTION_NO_INLINE, "no-inline", NULL, NULL}

#define TABLE_OPTIONS                                                                              \
    {OPTION_STDIO, "stdio", NULL, "print text, even on a terminal"},                               \
    SORT_OPTION,                                                                                   \
    {OPTION_CHILDREN, "children", NULL, "rank functions with all that they call (the default)"},   \
    {OPTION_NO_CHILDREN, "no-children", NULL, "rank functions by their own samples"},              \
    {OPTION_PERCENT_LIMIT, "percent-limit", "N", "leave out what has less than N%"}
// clang-format on

/* What a command that measures has been told. Start from {0}. */
struct measuring {
    struct target target;
    struct event_list events;
    struct sampling sampling;
};

/* Takes those of the target too. */
bool take_sampling_option(struct measuring *m, int id, struct arguments *args, struct error *err);
bool take_target_option(struct measuring *m, int id, struct arguments *args, struct error *err);
/* Takes the operands as the command, and checks the options against each other. */
bool measuring_finish(struct measuring *m, struct arguments *args, struct error *err);
void measuring_free(struct measuring *m);

bool take_reading_option(struct reading_options *reading, int id, struct arguments *args,
                         struct error *err);
bool is_table_option(int id);
/* Lists of names go in `arena`. */
bool take_table_option(struct report_options *report, struct arena *arena, int id,
                       struct arguments *args, struct error *err);

/* These read the value of the option that was just returned. */
bool option_ids(const struct arguments *args, int_vec *ids, struct error *err);
bool option_milliseconds(const struct arguments *args, uint64_t *nanoseconds, struct error *err);
void option_names(const struct arguments *args, struct arena *arena, string_vec *names);
/* A number with one of `units`, such as 'K', each of which is worth its entry in `worths`. */
bool parse_with_unit(const char *text, const char *units, const uint64_t *worths, uint64_t *out);
bool parse_size(const char *text, uint64_t *bytes);
bool refuse_operands(const struct arguments *args, struct error *err);
