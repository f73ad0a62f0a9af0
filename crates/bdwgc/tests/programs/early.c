/* A library that sets a callback before the preloaded one's constructor has run. */

#include <gc.h>

int early_ends;

void early_callback(GC_EventType event) { early_ends += event == GC_EVENT_END; }

__attribute__((constructor)) static void construct(void) {
    GC_set_on_collection_event(early_callback);
}
