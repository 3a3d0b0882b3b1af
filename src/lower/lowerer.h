/* Lowering, as its own files and the builtins see it.
 *
 * A program is first tried lean: integers in registers, small values on the stack. If that does not
 * fit, or the program loops or yields, it is roomy: all that outlives an expression is in scratch
 * memory. So no script meets the limit of the stack. */
#pragma once

#include "ir/build.h"
#include "lower/lower.h"

/* The top of every frame: a buffer, then a record for a fault, then a program's environment. */
enum { WORD_BUFFER_SIZE = 16, FAULT_RECORD = -32, ENVIRONMENT = -48 };

struct value {
    const struct type *type;
    enum {
        VALUE_NONE,
        VALUE_SCALAR,  /* `scalar` */
        VALUE_TEXT,    /* the constant string `text` */
        VALUE_LOCAL,   /* at `place`, laid out as the language stores it */
        VALUE_FOREIGN, /* not read yet: at address `scalar` in `space`, laid out as C does */
    } kind;
    ir_ref scalar;
    struct ir_place place;
    const char *text;
    enum address_space space; /* in SPACE_CONTEXT, `scalar` is a constant offset */
    ir_ref limit;             /* of a foreign string: the most characters to read */
};

struct variable_home {
    bool is_in_memory;
    size_t number;         /* of the IR variable */
    struct ir_place place; /* or its memory, as the frame that declares it sees that */
};

struct loop_targets {
    struct ir_block *next, *done; /* NULL in a callback, which returns instead */
};

/* What is being built for the whole script. */
struct assembly {
    struct compiler *compiler;
    struct object *object;
    uint32_t globals_size, scratch_size, workspace_size;
    uint64_t straight_output; /* the most that one run of a driven program sends */
    bool needs_ring, events_send, needs_guard;
    struct hashmap constants, faults;
    uint64_t node_count; /* lowered so far, in all programs */
};

/* What differs between a program and the callbacks in it. */
struct frame {
    struct ir_function *fn;
    ir_ref context, scratch;
    ir_ref environment; /* what hands those two to a callback */
    bool is_callback;
    const struct loop_targets *loop;
};

struct lowerer {
    struct compiler *compiler;
    const struct settings *settings;
    struct assembly *assembly;
    const struct program *program;
    struct frame frame;
    struct ir_function *fn; /* the frame's, for short */
    VEC(struct ir_function *) functions;
    bool is_roomy, can_yield;
    uint32_t stack_used, scratch_used, scratch_peak;
    bool needs_scratch;
    uint32_t *map_writes;                     /* by map number: how many have been lowered */
    const struct ir_function *repeated_frame; /* the body of a benchmark */
    uint64_t output_size;                     /* of all its records together */
    size_t size; /* how many nodes have been lowered, against the limit */

    struct ir_block *finish, *next_resume;
    int resume_count;
    bool may_unwind; /* a `ustack` here goes where the engine can put the unwound one */
    const struct node *statement, *next_statement, *skipped_statement;
};

/* plan_programs.c and plan_maps.c */

uint32_t scratch_slot_count(const struct object *object);
uint32_t reserve_globals(struct assembly *a, uint64_t size);
void plan_programs(struct assembly *a, const struct checked_script *script);
void plan_maps(struct assembly *a, const struct checked_script *script);
/* Whether it runs while the probes are on. */
bool runs_while_tracing(const struct program *program);
bool is_sampler(const struct program *program);
/* The number of the system call that a point is the entry to or the exit from, or -1. */
int syscall_of(const struct point *point, enum program_kind kind);

/* memory.c */

struct ir_place global(struct lowerer *l, uint32_t offset);
#define CONTROL(l, field) global(l, offsetof(struct control, field))
/* A place in the current CPU's block of the globals, given as CPU 0's. */
struct ir_place cpu_global(struct lowerer *l, uint32_t offset);
struct ir_place constant_place(struct lowerer *l, const void *data, size_t size);
/* Memory that lasts to the end of the statement. It starts out as rubbish. */
struct ir_place temporary(struct lowerer *l, uint64_t size);
struct ir_place scratch_temporary(struct lowerer *l, uint64_t size);
struct ir_place scratch_at(struct lowerer *l, uint32_t offset);
#define SCRATCH_CONTROL(l, field) scratch_at(l, offsetof(struct scratch_control, field))
/* WORD_BUFFER_SIZE bytes of stack for immediate use. */
struct ir_place word_buffer(struct lowerer *l);
/* The sizes are multiples of 8. */
void zero_memory(struct lowerer *l, struct ir_place to, uint64_t size);
void copy_memory(struct lowerer *l, struct ir_place to, struct ir_place from, uint64_t size);
/* Reads traced memory, or a string there; zeros on failure. `size` is cut to `most`. */
ir_ref read_memory(struct lowerer *l, ir_ref to, ir_ref size, uint32_t most, ir_ref from,
                   enum address_space space, bool is_string);
/* Reads an integer of up to 8 bytes from traced memory. */
ir_ref read_number(struct lowerer *l, ir_ref address, enum address_space space, unsigned size);
/* A word of the probe's context, such as a saved register. */
ir_ref context_word(struct lowerer *l, int64_t offset);

/* value.c */

static inline struct value scalar_value(const struct type *type, ir_ref scalar) {
    return (struct value){type, VALUE_SCALAR, scalar};
}

static inline struct value local_value(const struct type *type, struct ir_place place) {
    return (struct value){type, VALUE_LOCAL, .place = place};
}

static inline struct value no_value(void) {
    return (struct value){&type_void};
}

/* What lies at an address. A scalar is read at once, and anything else when it is stored. */
struct value foreign_value(struct lowerer *l, const struct type *type, ir_ref address,
                           enum address_space space);
/* The bytes of any value that is not a scalar, as foreign memory. */
struct value as_foreign(struct lowerer *l, struct value value);
/* A new value made of words, such as an opaque one. `words` ends at NULL. */
struct value value_of_words(struct lowerer *l, const struct type *type, const ir_ref *words);
ir_ref scalar_of(struct lowerer *l, struct value value);
/* Stores a value as a `type`, into which its own must join. */
void store_value(struct lowerer *l, struct value value, const struct type *type,
                 struct ir_place to);
/* The value as a `type` in our own memory, copied there only if need be. */
struct ir_place place_of(struct lowerer *l, struct value value, const struct type *type);
/* Keeps a value safe while `later` is lowered. */
struct value hold(struct lowerer *l, struct value value, const struct node *later);
/* 0 if two values of types that join into `type` are equal. Strings are compared up to `most`. */
ir_ref difference(struct lowerer *l, struct value a, struct value b, const struct type *type,
                  uint64_t most);

/* expression.c */

struct value lower_node(struct lowerer *l, const struct node *node);
ir_ref lower_scalar(struct lowerer *l, const struct node *node);
/* Lowers all the kids of a node, in order, into `values`. */
void lower_operands(struct lowerer *l, const struct node *node, struct value *values);
/* Lowers a node straight into fresh memory. */
void lower_into(struct lowerer *l, const struct node *node, const struct type *type,
                struct ir_place to);
void lower_branch(struct lowerer *l, const struct node *condition, struct ir_block *if_true,
                  struct ir_block *if_false);
ir_ref lower_arithmetic(struct lowerer *l, enum operator op, struct value left, struct value right);
ir_ref divide(struct lowerer *l, enum ir_op op, ir_ref a, ir_ref b, bool is_signed);
/* Refuses a string constant that is longer than max_strlen. */
struct value lower_constant(struct lowerer *l, const struct node *node);

/* access.c */

struct value lower_field(struct lowerer *l, const struct node *node);
struct value lower_index(struct lowerer *l, const struct node *node);
struct value lower_cast(struct lowerer *l, const struct node *node);
ir_ref convert_scalar(struct lowerer *l, ir_ref word, const struct type *from,
                      const struct type *to);
struct value lower_dereference(struct lowerer *l, const struct node *node);
struct value lower_argument(struct lowerer *l, const struct argument *argument,
                            const struct type *type);
/* A pointer of the kernel's that the verifier has typed. Jumps to `if_null` if it is NULL. */
ir_ref lower_verified(struct lowerer *l, const struct node *node, struct ir_block *if_null);

/* statement.c */

struct value lower_block(struct lowerer *l, const struct node *node);
struct value lower_if(struct lowerer *l, const struct node *node);
struct value lower_variable(struct lowerer *l, const struct node *node);
struct value lower_step(struct lowerer *l, const struct node *node);
struct value lower_address_of(struct lowerer *l, const struct node *node);
void lower_statement(struct lowerer *l, const struct node *node);
void lower_assign(struct lowerer *l, const struct node *node);
void lower_let(struct lowerer *l, const struct node *node);
void give_home(struct lowerer *l, struct variable *variable);
struct ir_place variable_place(struct lowerer *l, const struct variable *variable);

/* loop.c */

void lower_loop(struct lowerer *l, const struct node *node);
void lower_jump(struct lowerer *l, const struct node *node);
/* Ends this firing. */
void leave(struct lowerer *l);
/* Has the engine act on the records so far before a driven program goes on. */
void yield(struct lowerer *l);
/* Goes on in a new function, whose parameter number `environment` is what `frame.environment`
 * was; -1 if it needs none. Fills in the parameters up to that one, and returns the frame that was.
 */
struct frame enter_callback(struct lowerer *l, int environment, ir_ref *parameters);
/* Returns 0 from the callback, goes back to `outer`, and gives the callback's address. */
ir_ref leave_callback(struct lowerer *l, struct frame outer);
ir_ref callback_environment(struct lowerer *l);

/* map.c */

struct key {
    struct map_layout *map;
    struct ir_place place;
    ir_ref word; /* the key itself, if it is one scalar and at hand */
};

/* `node` is NULL for a map without keys. */
struct key lower_key(struct lowerer *l, const struct map *map, const struct node *node);
struct value map_read(struct lowerer *l, struct key key, const struct type *type);
/* The integer that the words of an element or cell stand for. */
ir_ref aggregate_value(struct lowerer *l, const struct type *aggregate, struct ir_place words);
/* A pointer to the element, or 0. */
ir_ref map_find(struct lowerer *l, struct key key);
void map_write(struct lowerer *l, struct key key, struct value value);
/* These two give 1 if there was such an element. */
ir_ref map_has(struct lowerer *l, struct key key);
ir_ref map_delete(struct lowerer *l, struct key key);
/* Merges words into an element, which is made if need be. `bucket` is NULL unless it has them. */
void map_accumulate(struct lowerer *l, struct key key, ir_ref bucket, const ir_ref *words);
/* Whether this program's updates of the map go to the engine, which may unwind their stacks. */
bool sends_updates(const struct lowerer *l, const struct map_layout *map);
/* Adds to an element, and gives what it held. */
ir_ref map_fetch_add(struct lowerer *l, struct key key, ir_ref amount);
/* A pointer to a hash map's element, made if need be; jumps to `refused` if it cannot be. */
ir_ref map_make(struct lowerer *l, struct key key, ir_ref bucket, struct ir_block *refused);
/* In builtins/aggregates.c. */
void lower_aggregation(struct lowerer *l, const struct node *target, const struct node *call);

/* record.c */

/* Adds an action for the current node. The pointer lasts until the next one is added. */
struct action *add_action(struct lowerer *l, enum action_kind kind, uint32_t *number);
/* Sends the record of an action, whose arguments are the call's from `first` on. */
void send_arguments(struct lowerer *l, uint32_t action, const struct node *call, size_t first);
/* Sends a record that has one word beside its action. */
void send_word(struct lowerer *l, uint32_t action, ir_ref word);
/* Sends `size` bytes, at most `most`. Counts a failure as a lost event. */
void send_record(struct lowerer *l, uint32_t action, struct ir_place record, ir_ref size,
                 uint32_t most);
/* Appends a string to a record whose length so far is in `end`, and is at most `most`. */
void append_string(struct lowerer *l, struct value string, struct ir_place record,
                   struct ir_place end, uint32_t most);
/* Counts a fault at the current node, and reports the first. `helper` and `map` may be NULL. */
void fault(struct lowerer *l, const char *message, const char *helper, const struct map_layout *map,
           ir_ref code);

enum strictness { REPORT_ALWAYS, REPORT_ON_REQUEST, REPORT_READS };

/* Whether -k, or the default, asks for such failures. */
bool reports(const struct lowerer *l, enum strictness strictness);
/* Reports a helper's negative result, if that is asked for. */
void check_helper(struct lowerer *l, ir_ref result, const char *helper, enum strictness strictness);

/* program.c */

/* Builds the program's code. False if it overflows the stack. */
bool lower_program(struct assembly *a, struct program *program, struct lower_options options);
/* Which of the program's points fired. */
ir_ref point_number(struct lowerer *l);
/* The seq_file that an iterator writes to. */
ir_ref iterator_file(struct lowerer *l);

/* current.c */

/* The pid in the upper half and the tid in the lower, in our namespace or in the first. */
ir_ref current_ids(struct lowerer *l, bool in_first_namespace);
ir_ref current_pid(struct lowerer *l);
/* The offset of a member of struct task_struct, or of `inner` in that; -1 if BTF does not tell. */
int64_t task_offset(struct lowerer *l, const char *member, const char *inner);

/* dispatcher.c */

/* Jumps to `skip` unless the system call is one of the program's points. */
void filter_syscalls(struct lowerer *l, struct ir_block *skip);
/* Which of them it is. */
ir_ref dispatched_point(struct lowerer *l);
/* What a dispatcher has in place of the field at that offset of the tracepoint. */
ir_ref syscall_argument(struct lowerer *l, int64_t offset);

static inline struct span current_span(const struct lowerer *l) {
    return *(const struct span *)l->fn->origin;
}

static inline const struct point *first_point(const struct lowerer *l) {
    return &l->program->points.items[0];
}
