#!/usr/bin/env bash
# Times whole pauses with mark-stats, and with MMTk's own `work_packet_stats`, against a build with
# neither. The three take turns, and each ratio is the median over the rounds.
#
# usage: overhead.sh [PLAN [ROUNDS]]
set -euo pipefail
cd "$(dirname "$0")"
plan=${1:-Immix} rounds=${2:-41} built=${CARGO_TARGET_DIR:-target}/release

for features in no-stats work-packet-stats ""; do
    cargo build --quiet --release --features "$features"
    cp "$built/mark-stats-mmtk" "$built/with-${features:-mark-stats}"
done

pause() { "$built/with-$1" "$plan" --time; }
for _ in $(seq "$rounds"); do
    echo "$(pause mark-stats) $(pause no-stats) $(pause work-packet-stats)"
done >"$built/pauses"

quartiles() {
    awk "{ print $1 }" "$built/pauses" | sort -g |
        awk '{ v[NR] = $1 } END { printf "%.3f (quartiles %.3f and %.3f)", v[int(NR / 2) + 1], v[int(NR / 4) + 1], v[NR - int(NR / 4)] }'
}
echo "a pause with no statistics, in ms: $(quartiles '$2 / 1e6')"
echo "with mark-stats, as a ratio:       $(quartiles '$1 / $2')"
echo "with work_packet_stats:            $(quartiles '$3 / $2')"
