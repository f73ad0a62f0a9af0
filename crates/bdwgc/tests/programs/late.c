/* Loads libgc privately, and knows it only by `dlsym`. With an argument, it takes the callback. */

#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *libgc = dlopen("libgc.so.1", RTLD_NOW | RTLD_LOCAL);
    assert(libgc && !dlerror());
    ((void (*)(void))dlsym(libgc, "GC_init"))();
    if (argc > 1 && argv[1]) ((void (*)(void *))dlsym(libgc, "GC_set_on_collection_event"))(NULL);
    for (int done = 0; done < 3; done++) ((void (*)(void))dlsym(libgc, "GC_gcollect"))();
    printf("count=%lu\n", ((unsigned long (*)(void))dlsym(libgc, "GC_get_gc_no"))());
    return dlclose(libgc);
}
