/* Uses libgc in the way that its argument names. Most scenes then print libgc's count. */

#define _GNU_SOURCE
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <gc.h>
#include <gc/gc_mark.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* From `early.c`. */
extern int early_ends;
void early_callback(GC_EventType event);

static void **volatile live;
static int ends;

static __thread long allocations, allocations_at_stop;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }

static int finalized;
static void count_finalized(void *object, void *count) { (void)object, ++*(int *)count; }
static void register_again(void *object, void *data) { GC_register_finalizer(object, NULL, data, NULL, NULL); }

static void grow(int objects) {
    while (objects--) {
        void **object = GC_MALLOC(32);
        *object = live;
        live = object;
    }
}

static void **tree(int depth) {
    void **node = GC_MALLOC(24);
    if (depth > 0) node[0] = tree(depth - 1), node[1] = tree(depth - 1);
    return node;
}

static void litter(int objects) {
    while (objects--) GC_MALLOC(24);
}

/* This is libgc's, whose markers have no names while `hides_names` is set. */
static int hides_names;
int pthread_setname_np(pthread_t thread, const char *name) {
    int (*own)(pthread_t, const char *) = dlsym(RTLD_NEXT, "pthread_setname_np");
    return hides_names ? 0 : own(thread, name);
}

static int full_marks;
static void count_full_mark(void) { full_marks++; }

static void collect(int times) {
    while (times--) GC_gcollect();
}

static void count_ends(GC_EventType event) { ends += event == GC_EVENT_END; }

static void forbid_allocation(GC_EventType event) {
    if (event == GC_EVENT_PRE_STOP_WORLD) allocations_at_stop = allocations;
    if (event == GC_EVENT_END) assert(allocations == allocations_at_stop);
}

static int give_up_after;
static int give_up(void) { return give_up_after-- <= 0; }

static void *collect_on_a_new_thread(void *go) {
    struct GC_stack_base base;
    GC_get_stack_base(&base);
    GC_register_my_thread(&base);
    if (go) sem_wait(go);
    collect(1);
    allocations = 0;
    collect(2);
    assert(allocations == 0);
    GC_unregister_my_thread();
    return NULL;
}

/* The constructor of `plugin.c` calls this, with the loader's lock held. */
static sem_t may_collect, has_collected;
static void announce(GC_EventType event) {
    if (event == GC_EVENT_END) sem_post(&has_collected);
}
void while_loading(void) {
    sem_post(&may_collect);
    sem_wait(&has_collected);
}

static void wait_for(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
#define SCENE(name) (argc > 1 && strcmp(argv[1], name) == 0)
    pthread_t thread;
    GC_set_handle_fork(1);
    GC_INIT();
    collect(1);
    if (SCENE("callbacks")) {
        assert(GC_get_on_collection_event() == early_callback && early_ends == 2);
        GC_set_on_collection_event(count_ends);
        errno = EDOM;
        collect(3);
        assert(errno == EDOM && GC_get_on_collection_event() == count_ends);
        GC_set_on_collection_event(NULL);
        collect(1);
        assert(ends == 3 && early_ends == 2);
    } else if (SCENE("threads")) {
        GC_set_on_collection_event(forbid_allocation);
        GC_allow_register_threads();
        for (int started = 0; started < 300; started++) {
            pthread_create(&thread, NULL, collect_on_a_new_thread, NULL);
            pthread_join(thread, NULL);
        }
    } else if (SCENE("loading")) {
        GC_allow_register_threads();
        sem_init(&may_collect, 0, 0), sem_init(&has_collected, 0, 0);
        GC_set_on_collection_event(announce);
        pthread_create(&thread, NULL, collect_on_a_new_thread, &may_collect);
        assert(dlopen(argv[2], RTLD_NOW));
        pthread_join(thread, NULL);
    } else if (SCENE("giving up")) {
        grow(100000);
        for (int calls = 1; calls <= 1000; calls *= 10) {
            give_up_after = calls;
            GC_try_to_collect(give_up);
            collect(1);
        }
    } else if (SCENE("incremental")) {
        GC_enable_incremental();
        GC_set_time_limit(1);
        for (int round = 0; round < 20; round++) {
            grow(100000);
            if (round % 5 == 4) collect(1);
        }
    } else if (SCENE("heap")) {
        GC_disable();
        live = tree(17); /* 8 MiB, in objects of 32 bytes */
        GC_enable();
        litter(20 << 20);
        GC_gcollect_and_unmap();
    } else if (SCENE("tables")) {
        GC_expand_hp(64 << 20);
        for (int object = 0; object < 50000; object++)
            GC_register_finalizer_no_order(GC_MALLOC(16), count_finalized, &finalized, NULL, NULL);
        for (int link = 0; link < 50000; link++)
            assert(GC_general_register_disappearing_link(GC_MALLOC_ATOMIC(16), GC_MALLOC(16)) == GC_SUCCESS);
        /* These are still waiting as the second collection is requested, and register again. */
        GC_set_finalize_on_demand(1);
        for (int object = 0; object < 100; object++)
            GC_register_finalizer(GC_MALLOC(16), register_again, NULL, NULL, NULL);
        GC_gcollect();
        GC_set_finalize_on_demand(0);
        GC_gcollect();
        printf("finalized=%d ", finalized);
    } else if (SCENE("stop function")) {
        GC_start_mark_threads();
        live = tree(17);
        give_up_after = 1 << 30;
        /* A marker that an earlier collection woke may not have had its turn yet. */
        for (int times = 0; times < 20; times++) assert(GC_try_to_collect(give_up));
        collect(1);
    } else if (SCENE("generational")) {
        GC_set_start_callback(count_full_mark);
        assert(GC_get_start_callback() == count_full_mark);
        GC_set_full_freq(3);
        GC_enable_incremental();
        live = tree(15);
        litter(1 << 20);
        printf("full=%d ", full_marks + 2);
    } else if (SCENE("traps")) {
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(FE_ALL_EXCEPT);
        grow(100000);
        live = NULL;
        collect(2);
        assert(fegetexcept() == FE_ALL_EXCEPT && !fetestexcept(FE_ALL_EXCEPT));
    } else if (SCENE("no names")) {
        hides_names = 1;
        GC_start_mark_threads();
        collect(1);
    } else if (SCENE("fork")) {
        GC_start_mark_threads();
        collect(1);
        pid_t child = fork();
        if (child == 0) {
            collect(1);
            GC_start_mark_threads();
            collect(1);
            exit(0);
        }
        wait_for(child);
        if ((child = fork()) == 0) execv("/bin/true", argv);
        wait_for(child);
        collect(1);
    }
    printf("count=%lu\n", (unsigned long)GC_get_gc_no());
    fflush(stdout);
    if (SCENE("exec")) execv("/bin/false", argv);
    if (SCENE("_exit")) _exit(3);
    return SCENE("exit") ? 4 : 0;
}
