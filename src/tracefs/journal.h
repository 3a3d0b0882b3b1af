/* tracefs keeps its state when we die, so each change is written down before it is made. The owner
 * undoes the journal when it ends; if it is killed, its guardian process does; and if both are, the
 * next run does. docs/ftrace.md gives the format. Paths start at the top of tracefs. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

struct journal;

/* Undoes what dead runs have left, and starts a journal and its guardian. `owner` names the command
 * to other runs. They wait until journal_unlock, so that what was checked stays true. */
struct journal *journal_open(const char *owner, struct error *err);
void journal_unlock(struct journal *journal);

/* Each of these notes one step of the undoing, which runs from the last to the first. */
bool journal_will_restore(struct journal *journal, const char *path, struct error *err);
bool journal_will_write(struct journal *journal, const char *path, const char *value,
                        struct error *err);
/* For a command, such as "-:probe/name" in dynamic_events or "!stacktrace" in a trigger. */
bool journal_will_append(struct journal *journal, const char *path, const char *value,
                         struct error *err);
bool journal_will_remove_instance(struct journal *journal, const char *path, struct error *err);

/* Starts a new guardian, which sees our memory and descriptors as they are now. If we die it calls
 * `last_rites` before it undoes the journal. Call it before starting any thread. */
bool journal_guard(struct journal *journal, void (*last_rites)(void *context), void *context,
                   struct error *err);

/* Undoes everything and frees the journal; accepts NULL. *err keeps an earlier failure. */
bool journal_close(struct journal *journal, struct error *err);
/* Lets the changes so far stay for good. */
bool journal_forget(struct journal *journal, struct error *err);
/* Lets the changes outlive us, until journal_undo_kept with the same name. Close it afterwards. */
bool journal_keep(struct journal *journal, const char *name, struct error *err);
/* Undoes a kept journal, if there is one. */
bool journal_undo_kept(struct journal *journal, const char *name, struct error *err);

struct journal_holder {
    char owner[160]; /* such as "`funcgraph` (pid 42)" */
    bool is_kept;
};
/* Finds another journal that will undo a change to `path`. */
bool journal_find_holder(const char *path, struct journal_holder *out);
