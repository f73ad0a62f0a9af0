/* Stands in for firmware, so that the library can run on the host. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void gc_collect(void);

/* Moves on by 64 at each reading, and wraps during the first burst. */
uint64_t board_ticks(void) {
    static uint64_t ticks = UINT64_MAX - 100;
    return ticks += 64;
}

void board_put(uint8_t byte) { putchar(byte); }

_Noreturn void board_halt(void) { exit(EXIT_FAILURE); }

int main(void) {
    gc_collect();
    return EXIT_SUCCESS;
}
