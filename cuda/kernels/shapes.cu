// What approximate inverses take from a pattern alone, as in `core/src/inverse/shape.rs`. A thread takes a row.
#include "inverse.cuh"

// The entries that a row keeps beside its diagonal.
struct Nearest {
    Pattern pattern;
    u64 is_lower, most;

    // The first of them, and how many there are.
    ulonglong2 of(u64 row) const {
        const u64 start = pattern.offsets[row], len = pattern.offsets[row + 1] - start;
        const u64 border = first_where(len, [&](u64 k) { return pattern.columns[start + k] >= row + !is_lower; });
        const u64 kept = min(is_lower ? border : len - border, most - 1);
        return {start + border - (is_lower ? kept : 0), kept};
    }
};

KERNEL(BLOCK) measure_nearest(Nearest nearest, u64* lengths) {
    const u64 row = thread_in_grid();
    if (row < nearest.pattern.rows) lengths[row] = nearest.of(row).y + 1;
}

KERNEL(BLOCK) fill_nearest(Nearest nearest, const u64* offsets, u32* columns) {
    const u64 row = thread_in_grid();
    if (row >= nearest.pattern.rows) return;
    const ulonglong2 kept = nearest.of(row);
    columns += offsets[row];
    columns[nearest.is_lower ? kept.y : 0] = row;
    for (u64 k = 0; k < kept.y; ++k) columns[k + !nearest.is_lower] = nearest.pattern.columns[kept.x + k];
}

// `longest` starts as zero. Most warps see that they cannot raise it.
KERNEL(BLOCK) longest_row(Pattern pattern, u64* longest) {
    const u64 row = thread_in_grid(), own = row < pattern.rows ? pattern.offsets[row + 1] - pattern.offsets[row] : 0;
    const u64 len = join_lanes(own, [](u64 a, u64 b) { return max(a, b); });
    if (lane() == 0 && len > *(volatile u64*)longest) atomicMax(longest, len);
}

KERNEL(BLOCK) mark_repeats(Pattern pattern, u32* words) {
    const u64 row = thread_in_grid();
    bool repeats = row > 0 && row < pattern.rows;
    if (repeats) {
        const u64 start = pattern.offsets[row], len = pattern.offsets[row + 1] - start;
        repeats = start - pattern.offsets[row - 1] == len;
        for (u64 k = start; repeats && k < start + len; ++k) repeats = pattern.columns[k] == pattern.columns[k - len];
    }
    const u32 word = __ballot_sync(ALL_LANES, repeats);
    if (lane() == 0 && row < pattern.rows) words[row / WARP] = word;
}
