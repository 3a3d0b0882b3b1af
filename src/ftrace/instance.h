/* One ring buffer of tracefs with its settings: the top folder, or one under instances/. */
#pragma once

#include "ftrace/request.h"
#include "tracefs/events.h"
#include "tracefs/journal.h"

struct chosen_event {
    struct event_name name;
    const struct event_request *request;
    bool enabled; /* if not, it is here for its triggers */
};

struct instance {
    struct arena *arena;
    int root;
    const char *name;   /* "" for the top one */
    const char *folder; /* "" or "instances/NAME/" */

    /* While a command sets it up. */
    const struct instance_request *request;
    VEC(struct chosen_event) events;
    struct journal *journal;
    bool is_ours; /* we made it, so removing it undoes its settings */
};
typedef VEC(struct instance) instance_vec;

/* Describes an instance, which need not exist. */
bool instance_named(struct arena *arena, const char *name, struct instance *out, struct error *err);
/* The same for one that must exist. */
bool instance_find(struct arena *arena, const char *name, struct instance *out, struct error *err);
/* Appends the top instance and then all others. */
bool instance_list(struct arena *arena, instance_vec *out, struct error *err);

/* The path of one of its files from the top folder. */
const char *instance_path(const struct instance *instance, const char *file);
bool instance_has(const struct instance *instance, const char *file);
/* The value of a setting; "" if it cannot be read. */
const char *instance_get(const struct instance *instance, const char *file);
/* Writes a setting without journalling it. */
bool instance_write(const struct instance *instance, const char *file, const char *value,
                    struct error *err);
/* Journals a setting, unless the instance is ours, and writes it. */
bool instance_set(const struct instance *instance, const char *file, const char *value,
                  struct error *err);
/* The same for a setting that removing the instance would not undo. */
bool instance_set_lasting(const struct instance *instance, const char *file, const char *value,
                          struct error *err);
/* Appends the statistics of a CPU's buffer. */
bool instance_read_stats(const struct instance *instance, int cpu, struct strbuf *out);
/* The same for every CPU. */
void instance_read_all_stats(const struct instance *instance, struct strbuf *out);
/* The size of the pages that its ring buffer hands out. */
uint32_t instance_page_size(const struct instance *instance);

/* Whether a tracer or any event is on. */
bool instance_is_in_use(const struct instance *instance);
/* "the top instance" or "instance NAME". */
const char *instance_title(const struct instance *instance);
/* Fills *err with "`need`, but the instance is in use by ...", and says how to free it. */
void instance_blame(const struct instance *instance, const char *need, struct error *err);
