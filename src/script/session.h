/* One run of a script, as the engine's own files see it. */
#pragma once

#include "bpf/ring.h"
#include "out/script/views.h"
#include "script/attach.h"
#include "script/decode.h"
#include "script/run.h"
#include "sym/tracker.h"

/* An interval that we run ourselves. */
struct timer {
    size_t program;
    uint64_t period, due;
};

struct session {
    const struct run_options *options;
    const struct compile_options *compile_options;
    const struct object *object;
    const struct settings *settings;
    struct output *out;
    struct error *err; /* the first failure, which ends the run */
    bool has_begun, has_failed;
    struct view_style style;

    struct loop *loop;
    struct kernel_object kernel;
    struct attachments attachments;
    struct ring events, own_records;
    struct decoder decoder;
    struct tracker *tracker;
    struct packets *packets;
    int target; /* a pidfd for -p, or -1 */

    VEC(struct timer) timers;
    int timer_fd;
    size_t kept_tasks; /* by the last forget_ended_processes */

    struct strbuf text;        /* what is being formatted, when it does not go straight out */
    struct hashmap iterations; /* by action: the keys that a loop has yet to visit */
    int *fault_codes;          /* by action: that of the first, once it has been reported */
    uint64_t reported_losses, kernel_misses;
    bool saw_errorf;
    struct strbuf *captured; /* takes the place of stderr while a test runs */
    struct snapshot served;  /* what the last table for a server points into */
    struct program_cost *costs;
    int stats_fd;
};

/* run.c */

/* Loads and attaches, once `options`, `out`, `err` and `loop` are set. Returns 0 or an exit status.
 * Close it even after a failure. */
int session_load(struct session *s, struct compilation *compilation, struct machine *machine);
/* Runs BEGIN, and switches the probes on unless that exits. */
bool session_begin(struct session *s);
/* What SIGUSR1 does. */
void session_take_signal(void *session);
/* Switches the probes off, and acts on their last records. */
void session_stop(struct session *s);
/* Runs END, and has the last word. */
void session_end(struct session *s, bool did_trace);
void session_free(struct session *s);
/* Notes a failure whose cause is in s->err, and ends the run. */
void session_fail(struct session *s);

static inline struct control *control_of(const struct session *s) {
    return s->kernel.control;
}

/* actions.c */

/* Acts on one record. False once the run has failed. */
bool act_on_record(void *session, const uint8_t *record, size_t size);
void print_map(struct session *s, const struct map_layout *map, const struct action *command);
void forget_iterations(struct session *s);
/* Writes a text as it is, or as a JSON event of that type. */
void emit_text(struct session *s, const char *type, const char *text, size_t size);
/* Writes to stderr, after all that has gone to the output. */
void emit_diagnostic(struct session *s, const struct strbuf *text);

/* printf.c */

/* Walks through the arguments in a record. */
struct argument_reader {
    struct session *session;
    const struct action *action;
    const uint8_t *record, *trailing, *end;
    size_t next;
};

struct argument_reader read_arguments(struct session *s, const struct action *action,
                                      const uint8_t *record, size_t size);
struct datum next_argument(struct argument_reader *reader);
void format_conversion(struct session *s, struct strbuf *out, const struct format_piece *piece,
                       const struct datum *value, const struct view_style *style);
void format_record(struct strbuf *out, struct argument_reader reader,
                   const struct view_style *style);

/* commands.c */

void run_cat(struct session *s, struct argument_reader reader);
void run_system(struct session *s, struct argument_reader reader);

/* forget.c */

void forget_ended_processes(void *session);

/* drive.c */

/* Acts on the events that have come, and returns how many bytes they took. */
uint64_t drain_events(struct session *s);
/* Runs a driven program to its end. `repeats` is for a benchmark. */
void drive(struct session *s, size_t number, uint64_t repeats);
/* Runs each driven program of a provider, in source order. Returns whether there was one. */
bool drive_all(struct session *s, enum provider provider);
void start_timers(struct session *s);
void walk_iterator(struct session *s);

/* modes.c: --test and --bench. Each returns whether all went well. */

bool run_tests(struct session *s);
bool run_benchmarks(struct session *s);

/* report.c */

void print_banner(struct session *s);
void report_fault(struct session *s, const struct action *action, int code);
void report_losses(struct session *s);
/* What the user has to know at the end: all that was dropped, and what never fired. */
void report_totals(struct session *s, bool did_trace);
uint64_t refused_updates(const struct session *s, const struct map_layout *map);
/* Ends a JSON event with the place in the script that it comes from. */
void write_json_location(struct strbuf *out, struct span span);

/* stats.c: --stats. */

struct program_cost {
    uint64_t runs, nanoseconds, misses;
};

/* Of all attached programs, since they were loaded. */
struct program_cost stats_of_all(const struct session *s);
void stats_start(struct session *s);
void stats_stop(struct session *s);
void stats_report(struct session *s);

/* packets.c: skboutput. */

void packets_open(struct session *s);
/* Writes what is left. Accepts a session that has none. */
void packets_close(struct session *s);
