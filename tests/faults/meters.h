/* Every command that measures, in one table, so that each fault can be tried on each of them. */
#pragma once

#include "faults/patient.h"

enum trait {
    IN_GUEST = 1,   /* it changes tracefs, or traces the kernel's functions */
    STREAMS = 2,    /* it writes as it goes, to a pipe too */
    RECORDS = 4,    /* it writes a file as it goes */
    HAS_STACKS = 8, /* what it shows has the patient's callers */
    ENDS_WITH_TARGET = 16,
};

struct meter {
    const char *name;
    const char *line;         /* for the shell; it traces $T and writes to $OUT */
    const char *shows;        /* a pattern that a right result matches */
    const char *capabilities; /* the least, for an ordinary user's own process */
    unsigned traits;
    const char *file, *reader; /* unless it writes text: $OUT, and a line that prints it */
};

struct fault {
    const char *name; /* its tests are called NAME_METER */
    void (*strike)(const struct meter *meter);
    unsigned needs;          /* traits */
    const char *ci_in_guest; /* the meters on which CI's guest tries it, between spaces */
    bool only_in_guest;
};

/* Registers a test for each meter that the fault can strike. Each is in "long" or "long-guest". */
void fault_register(const struct fault *fault, const char *file);

#define FAULT(name, ...)                                                                           \
    static void name(const struct meter *meter);                                                   \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static const struct fault fault = {#name, name, __VA_ARGS__};                              \
        fault_register(&fault, __FILE__);                                                          \
    }                                                                                              \
    static void name(const struct meter *meter)

/* `prefix` is a shell line that ends in `exec`, or in a program that runs another. */
struct job meter_start(const struct meter *meter, const char *prefix);
/* Waits until it waits for events. False if it has ended instead. */
bool meter_await(const struct job *job);
/* Lets it see the patient at work, and ends it as Ctrl-C does. */
struct result meter_finish(const struct job *job, const struct patient *patient);
struct result meter_run(const struct meter *meter, const char *prefix,
                        const struct patient *patient);
bool is_wait_call(long number);

/* The text of $OUT, in which names must have stayed text. */
const char *meter_output(const struct meter *meter);
bool has_succeeded(const struct result *result);
void expect_right(const struct meter *meter, const struct result *result);
/* It has failed by itself, with a message that matches `cause`. */
void expect_error(const struct result *result, const char *cause);
