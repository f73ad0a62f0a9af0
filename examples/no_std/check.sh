#!/bin/sh
# Builds the library with the gate off and on, links it into board.c, and checks what it prints.
set -eu
cd "$(dirname "$0")"

check() {
    features=$1 expected=$2
    cargo build --release --locked --target-dir target --features "$features"
    "${CC:-cc}" -Wall -Werror board.c target/release/libmark_stats_no_std.a -o target/board
    found=$(target/board)
    echo "$found"
    if [ "$found" != "$expected" ]; then
        echo "expected: $expected" >&2
        exit 1
    fi
}

counts='objects_marked=6 objects_scanned=6 bytes_scanned=208'
counts="$counts objects_card_clean=0 bytes_card_clean=0 scan_ticks=128"
gated='split_arrays_processed=0 sync_stall_count=0 sync_stall_ticks=0'
time='scan_ns=3906250' # Two bursts of 64 ticks at 32,768 Hz make 1/256 s.

check '' "$counts $time"
check parallel-stats,serde "$counts $gated $time"
