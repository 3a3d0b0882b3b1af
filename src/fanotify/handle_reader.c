/* Reads events that name a folder by its handle. The whole queue is read before any of it is shown:
 * by then a folder may be gone, and only a later event says where it was. */
#include "fanotify/readers.h"

#include <unistd.h>

enum {
    BUFFER_SIZE = 8 << 20, /* twice a full queue of usual names; only what is used costs memory */
    LONGEST_EVENT = 2048,
    MAX_FOLDER_MEMORY = 16 << 20,
    WAITS_PER_BATCH = 4,
    WAIT_US = 500,
};

struct place {
    struct folder *folder; /* NULL if the kernel knows no name, as for a file that nfsd has open */
    const char *name;      /* "." for the folder itself */
};

struct event {
    uint64_t mask;
    pid_t pid;
    struct place place, old_place;
    const struct file_id *file;
    struct folder *subject; /* the folder that is created, deleted or renamed */
};

struct handle_reader {
    const struct filesystems *filesystems;
    struct access_sink *sink;
    struct folders folders;
    struct strbuf path, old_path;

    /* The batch */
    char *buffer;
    size_t used;
    VEC(struct event) events;
    VEC(size_t) removals; /* events whose FAN_DELETE is still to be shown */
    struct timespec time;
    int waits;
    bool overflowed;
};

struct handle_reader *handle_reader_new(const struct filesystems *filesystems,
                                        struct access_sink *sink) {
    struct handle_reader *reader = xcalloc(1, sizeof(*reader));
    *reader = (struct handle_reader){filesystems, sink, folders_new(filesystems),
                                     .buffer = xmalloc(BUFFER_SIZE)};
    return reader;
}

void handle_reader_forget(struct handle_reader *reader) {
    folders_clear(&reader->folders);
}

void handle_reader_free(struct handle_reader *reader) {
    if (!reader)
        return;
    folders_clear(&reader->folders);
    strbuf_free(&reader->path);
    strbuf_free(&reader->old_path);
    vec_free(&reader->events);
    vec_free(&reader->removals);
    free(reader->buffer);
    free(reader);
}

static void take_info(struct handle_reader *reader, const struct fanotify_event_info_fid *info,
                      struct event *event) {
    const struct file_id *id = (const void *)&info->fsid;
    uint8_t type = info->hdr.info_type;
    if (type == FAN_EVENT_INFO_TYPE_FID) {
        event->file = id;
    } else if (type == FAN_EVENT_INFO_TYPE_DFID_NAME || type == FAN_EVENT_INFO_TYPE_OLD_DFID_NAME ||
               type == FAN_EVENT_INFO_TYPE_NEW_DFID_NAME) {
        struct place place = {folders_get(&reader->folders, id),
                              (const char *)id + file_id_size(id)};
        place.folder->last_event = reader->events.len;
        *(type == FAN_EVENT_INFO_TYPE_OLD_DFID_NAME ? &event->old_place : &event->place) = place;
    }
}

/* Returns the event's length. Events are aligned to four bytes only. */
static size_t add_event(struct handle_reader *reader, const char *bytes) {
    struct fanotify_event_metadata head;
    memcpy(&head, bytes, sizeof(head));
    struct event event = {head.mask, head.pid};
    for (size_t at = head.metadata_len; at < head.event_len;) {
        const struct fanotify_event_info_fid *info = (const void *)(bytes + at);
        take_info(reader, info, &event);
        at += info->hdr.len;
    }
    if (event.mask & FAN_ONDIR && event.mask & NAME_TYPES && event.file && event.place.folder) {
        /* The first word of a stranger tells where it has been until then. */
        struct place was = event.old_place.folder ? event.old_place : event.place;
        event.subject = folders_get(&reader->folders, event.file);
        if (event.subject->state != FOLDER_PLACED)
            folder_place(&reader->folders, event.subject, was.folder, was.name);
    }
    if (event.mask & FAN_Q_OVERFLOW) {
        reader->sink->overflows++;
        reader->overflowed = true;
    } else {
        vec_push(&reader->events, event);
    }
    return head.event_len;
}

/* Adds what is in the queue to the batch. */
static void read_more(struct handle_reader *reader) {
    size_t room = BUFFER_SIZE - reader->used;
    ssize_t got = room < LONGEST_EVENT
                      ? 0
                      : read(reader->filesystems->by_handle, reader->buffer + reader->used, room);
    for (size_t end = reader->used + MAX(got, 0); reader->used < end;)
        reader->used += add_event(reader, reader->buffer + reader->used);
}

/* A folder that the kernel no longer has was removed just now, and that event is on its way. */
static const char *patient_path(struct handle_reader *reader, struct folder *folder) {
    const char *path = folder_path(&reader->folders, folder);
    for (int tries = 0; *path == *UNKNOWN_FOLDER && !folder->waited_for; tries++) {
        folder->waited_for = tries >= 2 && (tries == 4 || reader->waits == WAITS_PER_BATCH);
        if (tries >= 2 && !folder->waited_for) {
            reader->waits++;
            usleep(WAIT_US);
        }
        read_more(reader);
        path = folder_path(&reader->folders, folder);
    }
    return path;
}

static const char *path_of(struct handle_reader *reader, struct place place, struct strbuf *out) {
    if (!place.folder)
        return NULL;
    strbuf_truncate(out, 0);
    strbuf_puts(out, patient_path(reader, place.folder));
    if (!streq(place.name, ".") || !out->len)
        strbuf_putc(out, '/');
    if (!streq(place.name, "."))
        strbuf_puts(out, place.name);
    return out->data;
}

static void identify(struct handle_reader *reader, const struct event *event,
                     struct file_access *access) {
    const struct folder *folder = event->place.folder;
    const struct file_id *id = event->file ? event->file : folder ? folder->id : NULL;
    const struct filesystem *filesystem = id ? filesystem_of(reader->filesystems, id) : NULL;
    if (!filesystem)
        return;
    access->device = folder && folder->device ? folder->device : filesystem->device;
    access->inode = folders_inode_of(&reader->folders, id);
}

/* The kernel merges what one process does to one name. Creation and deletion get lines of their
 * own again. */
static void show(struct handle_reader *reader, struct event event, uint64_t types) {
    static const uint64_t lines[] = {FAN_CREATE, CONTENT_TYPES, FAN_RENAME, FAN_DELETE};
    struct access_sink *sink = reader->sink;
    types &= reader->filesystems->types;
    struct file_access access = {reader->time};
    if (!types || !(access.process = sink->admit(sink->context, event.pid)))
        return;
    access.path = path_of(reader, event.place, &reader->path);
    access.old_path = path_of(reader, event.old_place, &reader->old_path);
    if (sink->wants_inodes || !access.path)
        identify(reader, &event, &access);
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        if ((access.types = types & lines[i]))
            sink->take(sink->context, &access);
}

/* A folder's removal that was merged into its creation waits for what happened inside it. */
static void show_removals(struct handle_reader *reader, size_t done) {
    while (reader->removals.len) {
        struct event event = reader->events.items[vec_last(&reader->removals)];
        if (event.subject->last_event > done && done + 1 < reader->events.len)
            return;
        reader->removals.len--;
        show(reader, event, FAN_DELETE);
    }
}

static void take_event(struct handle_reader *reader, size_t index) {
    struct event event = reader->events.items[index];
    bool postponed = event.subject && event.mask & FAN_CREATE && event.mask & FAN_DELETE;
    show(reader, event, postponed ? FAN_CREATE : event.mask);
    if (postponed)
        vec_push(&reader->removals, index);
    if (event.subject)
        folder_place(&reader->folders, event.subject, event.place.folder, event.place.name);
    show_removals(reader, index);
}

size_t handle_reader_read(struct handle_reader *reader) {
    reader->used = reader->events.len = reader->waits = 0;
    read_more(reader);
    clock_gettime(CLOCK_REALTIME, &reader->time);
    for (size_t i = 0; i < reader->events.len; i++)
        take_event(reader, i);
    /* A rename that repeats an earlier one is merged into it, so the last may not be the last. */
    vec_each (event, &reader->events)
        if (event->subject && event->mask & FAN_RENAME)
            folder_doubt(&reader->folders, event->subject);
    folders_release(&reader->folders);
    if (reader->overflowed || reader->folders.arena.total > MAX_FOLDER_MEMORY)
        folders_clear(&reader->folders);
    reader->overflowed = false;
    return reader->events.len;
}
