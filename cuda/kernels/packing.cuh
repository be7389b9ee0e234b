// Packs a matrix, as `core/src/packing/host.rs` does. A block takes a window, and a thread a line.
#pragma once
#include "packed.cuh"
#include "team.cuh"

static_assert(WINDOW == BLOCK);
constexpr int MAX_BLOCK = 5;

struct Split {
    Pattern pattern;
    u64 cols;
    const i64* diagonals;
    u64 diagonal_count, long_row, block;

    u64 start(u64 row) const { return pattern.offsets[min(row, pattern.rows)]; }
    bool is_long(u64 line) const { return start((line + 1) * block) - start(line * block) > long_row * block; }
    int long_rows(u64 line) const { return is_long(line) ? min(block, pattern.rows - line * block) : 0; }

    // Calls on_diagonal(number, entry) for every diagonal in turn, with -1 where the row has no entry on it.
    // All lanes reach a diagonal together. For each slot of the slices it calls in_slice(first column), and
    // then in_slot(row, column, entry) for its entries, counted within the block.
    template <class OnDiagonal, class InSlice, class InSlot> void walk(u64 line, OnDiagonal on_diagonal, InSlice in_slice, InSlot in_slot) const {
        if (block == 1) {
            walk_row(line, on_diagonal, [&](u64 entry) { in_slice(pattern.columns[entry]), in_slot(0, 0, entry); });
        } else if (!is_long(line)) {
            walk_blocks(line, in_slice, in_slot);
        }
    }

    template <class OnDiagonal, class InSlice> void walk_row(u64 row, OnDiagonal on_diagonal, InSlice in_slice) const {
        u64 entry = start(row);
        const u64 end = start(row + 1);
        const bool skips = end - entry > long_row;
        for (int number = 0; number < int(diagonal_count); ++number) {
            const i64 column = row + diagonals[number];
            if (skips) entry += first_where(end - entry, [&](u64 k) { return pattern.columns[entry + k] >= column; });
            for (; entry < end && pattern.columns[entry] < column; ++entry) in_slice(entry);
            on_diagonal(number, entry < end && pattern.columns[entry] == column ? i64(entry++) : -1);
        }
        for (; !skips && entry < end; ++entry) in_slice(entry);
    }

    // Merges the rows of a line.
    template <class InSlice, class InSlot> void walk_blocks(u64 line, InSlice in_slice, InSlot in_slot) const {
        constexpr u32 NO_COLUMN = 0xffffffff;
        const u32 size = block;
        u64 entries[MAX_BLOCK], ends[MAX_BLOCK];
        UNROLL for (int i = 0; i < MAX_BLOCK; ++i) entries[i] = start(line * size + i), ends[i] = i < size ? start(line * size + i + 1) : 0;
        const auto next = [&](int i) { return entries[i] < ends[i] ? pattern.columns[entries[i]] : NO_COLUMN; };
        for (;;) {
            u32 least = NO_COLUMN;
            UNROLL for (int i = 0; i < MAX_BLOCK; ++i) least = min(least, next(i));
            if (least == NO_COLUMN) return;
            const u32 end = min(u64(least / size * size) + size, cols), first = end - size;
            in_slice(first);
            UNROLL for (int i = 0; i < MAX_BLOCK; ++i) {
                // A full row of the block shows in its last column, and the others need not be waited for.
                if (entries[i] + size <= ends[i] && pattern.columns[entries[i] + size - 1] < end) {
                    UNROLL for (int j = 0; j < MAX_BLOCK; ++j) if (j < size) in_slot(i, j, entries[i] + j);
                    entries[i] += size;
                } else {
                    for (u32 column = next(i); column < end; ++entries[i], column = next(i)) in_slot(i, column - first, entries[i]);
                }
            }
        }
    }
};

// For the calls of a walk that are not wanted.
struct Skip {
    template <class... Any> void operator()(Any...) const {}
};

inline u64 slice_of_warp() { return thread_in_grid() / WARP; }
inline u64 ordered_line(const Slices& slices) { return u64(blockIdx.x) * WINDOW + slices.order[thread_in_grid()]; }

inline void measure(const Split& split, const Slices& slices) {
    __shared__ u32 lengths[WINDOW], ordered_lengths[WINDOW];
    __shared__ bool ordered_far[WINDOW];
    const i64 base = base_of(blockIdx.x, split.cols, split.block);
    u32 length = 0;
    bool is_far = false;
    split.walk(thread_in_grid(), Skip{}, [&](u32 column) {
        const i64 distance = column - base;
        ++length, is_far |= split.block > 1 || distance != short(distance);
    }, Skip{});
    lengths[threadIdx.x] = length;
    int long_rows = 0;
    Team::scan(split.long_rows(thread_in_grid()), Sum{}, long_rows);  // after its barriers the lengths are known
    int position = threadIdx.x;
    if (split.diagonal_count <= 1) {
        position = 0;
        for (int other = 0; other < WINDOW; ++other) position += lengths[other] + (other < threadIdx.x) > length;
    }
    slices.order[u64(blockIdx.x) * WINDOW + position] = threadIdx.x;
    ordered_lengths[position] = length, ordered_far[position] = is_far;
    __syncthreads();  // the rows are in order
    const u32 width = join_lanes(ordered_lengths[threadIdx.x], [](u32 a, u32 b) { return max(a, b); });
    const bool is_wide = __any_sync(ALL_LANES, ordered_far[threadIdx.x]);
    if (lane() == 0) {
        slices.value_starts[slice_of_warp()] = width;
        slices.index_starts[slice_of_warp()] = is_wide ? width : (width + 1) / 2;
    }
    if (threadIdx.x == 0) slices.long_starts[blockIdx.x] = long_rows;
}

inline void fill_indices(const Split& split, const Slices& slices) {
    const int long_rows = split.long_rows(thread_in_grid());
    u64 end = slices.long_starts[blockIdx.x];
    const u64 place = Team::scan(u64(long_rows), Sum{}, end).exclusive;
    for (int i = 0; i < long_rows; ++i) slices.long_rows[place + i] = thread_in_grid() * split.block + i;
    const u64 slice = slice_of_warp(), width = slices.index_starts[slice + 1] - slices.index_starts[slice];
    if (width == 0) return;
    const bool is_narrow = width < slices.value_starts[slice + 1] - slices.value_starts[slice];
    const u32 base = base_of(blockIdx.x, split.cols, split.block);
    u32* const indices = slices.indices + slices.index_starts[slice] * WARP + lane();
    u64 slot = 0;
    u32 pair = 0;
    split.walk(ordered_line(slices), Skip{}, [&](u32 column) {
        pair = slot % 2 ? pair | (column - base) << 16 : (column - base) & 0xffff;
        indices[(is_narrow ? slot / 2 : slot) * WARP] = is_narrow ? pair : column;
        ++slot;
    }, Skip{});
    for (slot = is_narrow ? (slot + 1) / 2 : slot; slot < width; ++slot) indices[slot * WARP] = is_narrow ? 0 : base;
}

template <class V> struct Scaled {
    const V* values;
    double factor;
    const V *left, *right;

    V of_row(u64 row) const { return left ? cast<V>(factor) * left[row] : cast<V>(factor); }

    template <class U> U entry(const Pattern& pattern, V of_row, u64 entry) const {
        const V value = of_row * values[entry];
        return cast<U>(right ? value * right[pattern.columns[entry]] : value);
    }
};

// A diagonal that is not stored has a negative destination.
template <class V, class U>
void fill_values(const Split& split, const Slices& slices, const Scaled<V>& scaled, const i64* destinations, u64 slices_start, U* packed) {
    const u64 line = ordered_line(slices), slice = slice_of_warp();
    const int block = split.block, area = block * block;
    const V of_first_row = line * block < split.pattern.rows ? scaled.of_row(line * block) : V{};
    const auto value = [&](int i, u64 entry) {
        return scaled.template entry<U>(split.pattern, i == 0 ? of_first_row : scaled.of_row(line * block + i), entry);
    };
    U* const slots = packed + slices_start + lane();
    // The place after the slot that is being filled.
    u64 end = slices.value_starts[slice] * area;
    const auto on_diagonal = [&](int number, i64 entry) {
        if (destinations[number] >= 0) packed[destinations[number] + line] = entry < 0 ? U{} : value(0, entry);
    };
    const auto in_slice = [&](u32) {
        if (block > 1) for (int k = 0; k < area; ++k) slots[(end + k) * WARP] = U{};
        end += area;
    };
    split.walk(line, on_diagonal, in_slice, [&](int i, int j, u64 entry) { slots[(end - area + j * block + i) * WARP] = value(i, entry); });
    for (; end < slices.value_starts[slice + 1] * area; ++end) slots[end * WARP] = U{};
}

// A thread takes one entry, and looks for its row among those of its block.
template <class V, class U> void scale_values(const Pattern& pattern, const Scaled<V>& scaled, U* result) {
    __shared__ u64 bounds[2];
    const u64 entry = thread_in_grid(), first = entry - threadIdx.x;
    if (threadIdx.x < 2) bounds[threadIdx.x] = pattern.row_of(min(first + threadIdx.x * (BLOCK - 1), pattern.entries - 1));
    __syncthreads();  // the bounds are known
    if (entry >= pattern.entries) return;
    const u64 row = bounds[0] + first_where(bounds[1] - bounds[0], [&](u64 k) { return pattern.offsets[bounds[0] + k + 1] > entry; });
    result[entry] = scaled.template entry<U>(pattern, scaled.of_row(row), entry);
}

// As `checksum` on the host. It serves matrices that were packed, whose rows are about equally long.
// Sums of integers are the same in any order.
template <class V> void mirror_checksum(const Pattern& pattern, const V* values, u64* total) {
    constexpr int LANES_PER_ROW = 4;
    const u64 i = min(thread_in_grid() / LANES_PER_ROW, pattern.rows), end = pattern.offsets[min(i + 1, pattern.rows)];
    u64 sum = 0;
    _Pragma("unroll 4") for (u64 entry = pattern.offsets[i] + lane() % LANES_PER_ROW; entry < end; entry += LANES_PER_ROW) {
        const u64 j = pattern.columns[entry];
        const c64 value = cast<c64>(values[entry]);
        const i64 sign = is_zero(value) ? 0 : (j > i) - (j < i);
        u64 hash = mix(mix(min(i, j) << 32 | max(i, j)) ^ __double_as_longlong(value.re + 0.0));
        if (Traits<V>::PARTS == 2) hash = mix(hash ^ __double_as_longlong(sign * value.im + 0.0));
        sum += hash * sign;
    }
    u64 of_team = 0;
    Team::scan(sum, Sum{}, of_team);
    if (Team::rank() == 0) atomicAdd(total, of_team);
}
