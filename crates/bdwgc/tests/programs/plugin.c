/* A library whose constructor waits for a collection. */

void while_loading(void);

__attribute__((constructor)) static void construct(void) { while_loading(); }
