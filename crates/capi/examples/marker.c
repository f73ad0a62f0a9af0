/*
 * A parallel marker with pthreads, on a random graph.
 *
 *     cc -O2 -pthread marker.c $(pkg-config --cflags --libs mark_stats) -o marker
 *     MARK_STATS=log=stderr,summary ./marker [OBJECTS [CYCLES]]
 *
 * Each line that is there for the statistics ends with the comment "stats". Without those lines it
 * is the same marker.
 */

#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mark_stats.h> /* stats */

enum { WORKERS = 4, FIELDS = 3, PACKET = 64 };

struct object {
    atomic_bool is_marked;
    uint32_t bytes;
    struct object *fields[FIELDS];
};

/* Marked objects that are not yet scanned. */
struct stack {
    struct object **objects;
    size_t length;
};

static struct object *heap;
static size_t heap_length;

/* The work that workers share, and their agreement that none is left. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct stack work;
    atomic_uint waiting;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Written between cycles, by the main thread. No worker is active when it is time to exit. */
static uint32_t active_workers;
static pthread_barrier_t cycle_edge;

static mark_stats_recorder *recorder; /* stats */

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fputs("out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

static struct stack new_stack(void) {
    return (struct stack){allocate(heap_length, sizeof(struct object *)), 0};
}

static void move(struct stack *from, struct stack *to, size_t count) {
    from->length -= count;
    memcpy(to->objects + to->length, from->objects + from->length, count * sizeof *to->objects);
    to->length += count;
}

static void give_work(struct stack *own) {
    pthread_mutex_lock(&pool.lock);
    move(own, &pool.work, own->length / 2);
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

/* False once every worker is waiting. */
static bool take_work(struct stack *own) {
    pthread_mutex_lock(&pool.lock);
    pool.waiting++;
    while (pool.work.length == 0 && pool.waiting < active_workers) {
        pthread_cond_wait(&pool.changed, &pool.lock);
    }
    if (pool.work.length > 0) {
        move(&pool.work, own, (pool.work.length + 1) / 2);
        pool.waiting--;
    } else {
        pthread_cond_broadcast(&pool.changed);
    }
    pthread_mutex_unlock(&pool.lock);
    return own->length > 0;
}

static bool try_mark(struct object *object) {
    return object && !atomic_load_explicit(&object->is_marked, memory_order_relaxed) &&
           !atomic_exchange_explicit(&object->is_marked, true, memory_order_relaxed);
}

static void mark(uint32_t worker, struct stack *own) {
    mark_stats_join(recorder, worker, MARK_STATS_ANY); /* stats */
    bool has_work;
    do {
        mark_stats_counts counts = {0};          /* stats */
        mark_stats_begin_scan(recorder, worker); /* stats */
        if (worker == 0 && try_mark(heap)) {
            counts.objects_marked++; /* stats */
            own->objects[own->length++] = heap;
        }
        while (own->length > 0) {
            struct object *object = own->objects[--own->length];
            mark_stats_count_scanned(&counts, object->bytes); /* stats */
            for (int field = 0; field < FIELDS; field++) {
                if (try_mark(object->fields[field])) {
                    counts.objects_marked++; /* stats */
                    own->objects[own->length++] = object->fields[field];
                }
            }
            if (own->length > PACKET && atomic_load_explicit(&pool.waiting, memory_order_relaxed)) {
                give_work(own);
            }
        }
        mark_stats_end_scan(recorder, worker, counts);                     /* stats */
        mark_stats_begin_wait(recorder, worker, MARK_STATS_WAIT_FOR_WORK); /* stats */
        has_work = take_work(own);
        mark_stats_end_wait(recorder, worker); /* stats */
    } while (has_work);
    mark_stats_leave(recorder, worker); /* stats */
}

static void *run_worker(void *argument) {
    uint32_t worker = (uint32_t)(uintptr_t)argument;
    struct stack own = new_stack();
    mark_stats_prepare_thread(recorder); /* stats */
    for (;;) {
        pthread_barrier_wait(&cycle_edge);
        if (active_workers == 0) break;
        if (worker < active_workers) mark(worker, &own);
        pthread_barrier_wait(&cycle_edge);
    }
    free(own.objects);
    return NULL;
}

static void collect(void) {
    for (size_t index = 0; index < heap_length; index++) heap[index].is_marked = false;
    pool.waiting = 0;
    active_workers = WORKERS;
    mark_stats_advise_workers(recorder, 0, MARK_STATS_ANY, &active_workers); /* stats */
    uint64_t cycle;                                                          /* stats */
    mark_stats_begin_cycle(recorder, &cycle);                                /* stats */
    pthread_barrier_wait(&cycle_edge);
    pthread_barrier_wait(&cycle_edge);
    mark_stats_finish_cycle(recorder, cycle); /* stats */
}

/* Xorshift, so that every run has the same heap. */
static uint32_t random_below(size_t limit) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (uint32_t)(state % limit);
}

static void make_heap(void) {
    heap = allocate(heap_length, sizeof *heap);
    for (size_t index = 0; index < heap_length; index++) {
        heap[index].bytes = 16 + 8 * random_below(8);
        for (int field = 0; field < FIELDS; field++) {
            bool is_null = index > 0 && random_below(4) == 0;
            heap[index].fields[field] = is_null ? NULL : &heap[random_below(heap_length)];
        }
    }
}

/* What is live, by a breadth-first walk that shares nothing with the marker. */
static void print_live(void) {
    bool *seen = allocate(heap_length, sizeof *seen);
    size_t *queue = allocate(heap_length, sizeof *queue), length = 1;
    uint64_t bytes = 0;
    seen[0] = true;
    for (size_t next = 0; next < length; next++) {
        bytes += heap[queue[next]].bytes;
        for (int field = 0; field < FIELDS; field++) {
            struct object *child = heap[queue[next]].fields[field];
            if (child && !seen[child - heap]) {
                seen[child - heap] = true;
                queue[length++] = (size_t)(child - heap);
            }
        }
    }
    printf("live: %zu objects, %" PRIu64 " bytes\n", length, bytes);
    free(queue);
    free(seen);
}

int main(int argc, char **argv) {
    long objects = argc > 1 ? atol(argv[1]) : 1000000, cycles = argc > 2 ? atol(argv[2]) : 5;
    if (objects < 1 || objects > INT32_MAX || cycles < 1) {
        fputs("usage: marker [OBJECTS [CYCLES]]\n", stderr);
        return EXIT_FAILURE;
    }
    heap_length = (size_t)objects;
    make_heap();
    print_live();

    mark_stats_config config = {.workers = WORKERS};              /* stats */
    mark_stats_start(&recorder, &config, sizeof config, NULL, 0); /* stats */

    pool.work = new_stack();
    pthread_barrier_init(&cycle_edge, NULL, WORKERS + 1);
    pthread_t threads[WORKERS];
    for (uintptr_t worker = 0; worker < WORKERS; worker++) {
        if (pthread_create(&threads[worker], NULL, run_worker, (void *)worker) != 0) abort();
    }
    while (cycles-- > 0) collect();
    active_workers = 0;
    pthread_barrier_wait(&cycle_edge);
    for (int worker = 0; worker < WORKERS; worker++) pthread_join(threads[worker], NULL);

    mark_stats_stop(recorder); /* stats */
    free(pool.work.objects);
    free(heap);
    return EXIT_SUCCESS;
}
