/*
 * One mark loop, counted in `mark_stats_counts`, or with -DBY_HAND in three locals.
 * Its argument is the number of objects, in a binary tree.
 */

#include <mark_stats.h>
#include <stdio.h>
#include <stdlib.h>

struct object {
    /* A store to a byte may alias anything, and so would force counts in memory to be reloaded. */
    unsigned char is_marked;
    uint64_t bytes;
    struct object *fields[2];
};

mark_stats_recorder *recorder;
uint64_t totals[3];

#ifdef BY_HAND
#define MARKED() objects_marked++
#define SCANNED(bytes) objects_scanned++, bytes_scanned += (bytes)
#else
#define MARKED() counts.objects_marked++
#define SCANNED(bytes) mark_stats_count_scanned(&counts, bytes)
#endif

__attribute__((noinline)) void drain(struct object **stack, size_t length) {
#ifdef BY_HAND
    uint64_t objects_marked = 0, objects_scanned = 0, bytes_scanned = 0;
#else
    mark_stats_counts counts = {0};
    mark_stats_begin_scan(recorder, 0);
#endif
    while (length > 0) {
        struct object *object = stack[--length];
        SCANNED(object->bytes);
        for (int field = 0; field < 2; field++) {
            struct object *child = object->fields[field];
            if (child && !__atomic_exchange_n(&child->is_marked, 1, __ATOMIC_RELAXED)) {
                MARKED();
                stack[length++] = child;
            }
        }
    }
#ifdef BY_HAND
    totals[0] += objects_marked, totals[1] += objects_scanned, totals[2] += bytes_scanned;
#else
    mark_stats_end_scan(recorder, 0, counts);
#endif
}

int main(int argc, char **argv) {
    size_t objects = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    struct object *heap = calloc(objects, sizeof *heap), *stack[64] = {heap};
    for (size_t index = 0; index < objects; index++) {
        heap[index].bytes = sizeof *heap;
        if (index > 0) heap[(index - 1) / 2].fields[index % 2] = &heap[index];
    }

    mark_stats_config config = {.workers = 1, .flags = MARK_STATS_CONFIG_ALWAYS_ON};
    uint64_t cycle;
    mark_stats_figures last;
    mark_stats_start(&recorder, &config, sizeof config, NULL, 0);
    mark_stats_begin_cycle(recorder, &cycle);
    mark_stats_join(recorder, 0, MARK_STATS_ANY);
    drain(stack, 1);
    mark_stats_leave(recorder, 0);
    mark_stats_finish_cycle(recorder, cycle);
    mark_stats_read_last(recorder, &last, sizeof last);
    return totals[1] + last.objects_scanned.value != objects;
}
