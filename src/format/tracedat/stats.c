#include "format/tracedat/stats.h"

#include "format/tracedat/layout.h"

#include <stdlib.h>

uint64_t stats_total(const char *stats, const char *label) {
    uint64_t total = 0;
    for (const char *at = stats; (at = strstr(at, label)); at++)
        if (at == stats || at[-1] == '\n')
            total += strtoull(at + strlen(label), NULL, 10);
    return total;
}

uint64_t stats_lost_events(const char *stats) {
    return stats_total(stats, "overrun: ") + stats_total(stats, "commit overrun: ") +
           stats_total(stats, "dropped events: ") + stats_total(stats, TRACEDAT_UNSAVED_LABEL);
}
