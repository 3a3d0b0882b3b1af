/* The parts of perf.data that linux/perf_event.h does not describe. */
#pragma once

#include "base/vec.h"

#include <linux/perf_event.h>

#define PERFDATA_MAGIC "PERFILE2"
enum { PERFDATA_MAX_RECORD = 65535, PERFDATA_PIPE_HEADER_SIZE = 16 };

struct file_section {
    uint64_t offset, size;
};

/* After the data comes a file_section for each feature that is present. */
struct file_header {
    char magic[8];
    uint64_t size, attr_size; /* an entry of `attrs` is an attr and the section of its ids */
    struct file_section attrs, data, unused;
    uint64_t features[4];
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_NAME = 8,
    FEATURE_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENTS = 12,
    FEATURE_SAMPLE_TIMES = 21,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSION = 27,
    FEATURE_COUNT = 28,
};

/* Records that the recorder makes, rather than the kernel. */
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66, /* its data follows it, as does that of RECORD_AUXTRACE */
    RECORD_BUILD_ID = 67,
    RECORD_ROUND = 68, /* nothing that follows is older than the round before this one */
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

enum { EVENT_UPDATE_NAME = 2, BUILD_ID_HAS_SIZE = 1 << 15 };

#define OFF_CPU_EVENT "offcpu-time"

struct recorded_event {
    struct perf_event_attr attr;
    const char *name;
    VEC(uint64_t) ids;
};

typedef VEC(struct recorded_event) recorded_event_vec;
