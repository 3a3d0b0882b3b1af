/* The numbers and words of the trace.dat format. */
#pragma once

/* Version 7 gives a section the number of the option that points to it. */
enum tracedat_option {
    TRACEDAT_DONE = 0,
    TRACEDAT_DATE = 1,
    TRACEDAT_CPU_STATS = 2,
    TRACEDAT_BUFFER = 3,
    TRACEDAT_CLOCK = 4,
    TRACEDAT_UNAME = 5,
    TRACEDAT_OFFSET = 7,
    TRACEDAT_CPU_COUNT = 8,
    TRACEDAT_RECORDER = 9,
    TRACEDAT_TSC_SCALE = 14,
    TRACEDAT_FIRST_PART = 16, /* then the rest of enum tracing_part */
    TRACEDAT_LATENCY_TEXT = 22,
};

/* Version 6 says what comes next with one of these, and its NUL. */
#define TRACEDAT_OPTIONS_WORD "options  "
#define TRACEDAT_LATENCY_WORD "latency  "
#define TRACEDAT_PAGES_WORD "flyrecord"

/* The most that we read, and so the most that we write. */
enum { TRACEDAT_MAX_TASK_NAMES = 1 << 20 };

/* Our line among a CPU's statistics: events that a full disk or a size limit kept from the file. */
#define TRACEDAT_UNSAVED_LABEL "not saved: "
