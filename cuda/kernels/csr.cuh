// Folds over compressed rows. A warp's tile is a stretch of rows with about equal entries plus rows.
//
// A matrix in coordinate form has row offsets too, which mark its segments in fewer bytes than its rows do.
#pragma once
#include "fold.cuh"

// A row with more entries is the last of its tile, and the whole warp sums it. No tile costs more.
constexpr u64 LONG_ROW = 512;
// A row with more entries than this has its whole pieces summed beforehand, each by a warp of its own.
constexpr u64 HUGE_ROW = 2048, PIECE = 512;
// The most terms that one lane joins while the others wait.
constexpr int LANE_SHARE = 32;
constexpr u32 NO_ROW = 0xffffffff;

struct Csr {
    Pattern pattern;
    // The first row of each tile, and the end of the last.
    const u32* tile_rows;
    u64 tiles;
    // For each PIECE entries, the huge row that holds them all, and for each column their sum.
    const u32* piece_rows;
    void* piece_sums;

    template <class T> T* sums_of(u64 column) const { return (T*)piece_sums + column * (pattern.entries / PIECE); }
};

// This lane's share of `count` entries of one row, for one of `width` lanes.
template <class Fold> auto fold_entries(const Fold& fold, u32 row, u64 first, int count, int part, int width) {
    using T = typename Fold::Result;
    T sum{}, terms[IN_FLIGHT<T>];
    for (int done = part; done < count; done += IN_FLIGHT<T> * width) {
        load_terms(fold, row, first, done, width, count, terms);
        UNROLL for (int k = 0; k < IN_FLIGHT<T>; ++k) sum = typename Fold::Join{}(sum, terms[k]);
    }
    return sum;
}

template <class Fold> void sum_pieces(const League& league, const Csr& matrix, const Fold& fold) {
    for (u64 piece = league.first_tile(); piece < matrix.pattern.entries / PIECE; piece += league.tile_step()) {
        const u32 row = matrix.piece_rows[piece];
        if (row == NO_ROW) continue;
        const auto sum = join_lanes(fold_entries(fold, row, piece * PIECE, PIECE, lane(), WARP), typename Fold::Join{});
        if (lane() == 0) matrix.sums_of<typename Fold::Result>(league.column)[piece] = sum;
    }
}

template <class Fold> auto fold_long_row(const League& league, const Csr& matrix, const Fold& fold, u32 row, u64 start, u64 end) {
    using T = typename Fold::Result;
    const typename Fold::Join join;
    T sum{};
    int head = end - start, tail = 0;
    if (end - start > HUGE_ROW) {
        const u64 first_piece = (start + PIECE - 1) / PIECE, end_piece = end / PIECE;
        const T* sums = matrix.sums_of<T>(league.column);
        _Pragma("unroll 2") for (u64 piece = first_piece + lane(); piece < end_piece; piece += WARP) sum = join(sum, sums[piece]);
        head = first_piece * PIECE - start, tail = end - end_piece * PIECE;
    }
    _Pragma("unroll 1") for (int part = 0; part < 2; ++part) {
        sum = join(sum, fold_entries(fold, row, part ? end - tail : start, part ? tail : head, lane(), WARP));
    }
    return join_lanes(sum, join);
}

inline void* staged_terms() {
    __shared__ c64 terms[WARPS][WARP * IN_FLIGHT<c64>];
    return terms[warp()];
}

// The warp reads `count` entries side by side, whatever their rows, and hands the terms over through
// shared memory. This lane joins every `width`-th of those in from..to.
template <class Fold> auto stream_entries(const Fold& fold, u64 first, int count, int from, int to, int width) {
    using T = typename Fold::Result;
    constexpr int BATCH = WARP * IN_FLIGHT<T>;
    const typename Fold::Join join;
    T* const staged = (T*)staged_terms();
    T sum{}, terms[IN_FLIGHT<T>];
    for (int done = 0; done < count; done += BATCH) {
        load_terms(fold, 0, first + done, lane(), WARP, count - done, terms);
        UNROLL for (int k = 0; k < IN_FLIGHT<T>; ++k) staged[lane() + k * WARP] = terms[k];
        __syncwarp();  // the terms are staged
        const int end = min(to, done + BATCH);
        _Pragma("unroll 4") for (; from < end; from += width) sum = join(sum, staged[from - done]);
        __syncwarp();  // they have been read, and may be overwritten
    }
    return sum;
}

inline u32 union_of_lanes(u32 bits) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, bits);
#else
    return join_lanes(bits, [](u32 a, u32 b) { return a | b; });
#endif
}

// The same by a segmented scan of each WARP entries, which costs more but never leaves one lane to do
// the work. This lane takes its row, from..to, from where that ends in each scan.
template <class Fold> auto scan_entries(const Fold& fold, u64 first, int count, int from, int to) {
    using T = typename Fold::Result;
    const typename Fold::Join join;
    T sum{}, terms[IN_FLIGHT<T>];
    for (int done = 0; done < count; done += WARP * IN_FLIGHT<T>) {
        load_terms(fold, 0, first + done, lane(), WARP, count - done, terms);
        UNROLL for (int k = 0; k < IN_FLIGHT<T>; ++k, from -= WARP, to -= WARP) {
            const u32 heads = union_of_lanes(u32(from) < WARP ? 1u << from : 1u);
            const int segment = lane() - __clz(heads << (WARP - 1 - lane())), end = min(to, WARP);
            const T part = from_lane(scan_lanes(terms[k], join, segment), end - 1);
            if (max(from, 0) < end) sum = join(sum, part);
        }
    }
    return sum;
}

// The results of up to WARP rows from `first` on, one in each lane. Fewer rows get more lanes each.
template <class Fold> auto fold_rows(const League& league, const Csr& matrix, const Fold& fold, u64 first, int count) {
    const int shift = __clz(count - 1) - 27, width = 1 << shift, mine = lane() >> shift, part = lane() & (width - 1);
    const u64* offsets = matrix.pattern.offsets + first;
    const u64 start = offsets[min(mine, count)], end = offsets[min(mine + 1, count)];
    const u64 all_start = offsets[0], last_start = offsets[count - 1], all_end = offsets[count];
    const bool ends_long = all_end - last_start > LONG_ROW;
    const u64 short_end = ends_long ? last_start : all_end;
    const int from = min(start, short_end) - all_start, to = min(end, short_end) - all_start;

    typename Fold::Result sum;
    if constexpr (Fold::NEEDS_ROW) {
        sum = fold_entries(fold, first + mine, start, to - from, part, width);
    } else if (__any_sync(ALL_LANES, to - from > width * LANE_SHARE)) {
        sum = scan_entries(fold, all_start, short_end - all_start, from, part == 0 ? to : from);
    } else {
        sum = stream_entries(fold, all_start, short_end - all_start, from + part, to, width);
    }
    if (width > 1) sum = from_lane(join_lanes(sum, typename Fold::Join{}, width), lane() << shift);
    if (ends_long) {
        const auto last = fold_long_row(league, matrix, fold, first + count - 1, last_start, all_end);
        if (lane() == count - 1) sum = last;
    }
    return sum;
}

// A thread's own row. Within one small system the values lie in shared memory, or at least in a cache.
template <class Fold> auto fold_row(const Fold& fold, u32 row) {
    typename Fold::Result sum{};
    const u32 end = fold.pattern.offsets[row + 1];
    _Pragma("unroll 4") for (u32 entry = fold.pattern.offsets[row]; entry < end; ++entry) {
        sum = typename Fold::Join{}(sum, fold.term(row, fold.pattern.columns[entry], fold.values[entry]));
    }
    return sum;
}

// Calls body(rows, produce) for this warp's tiles, where produce(results) gives the fold of those rows.
template <int R, class Fold, class Body> void for_each_tile(const League& league, const Csr& matrix, const Fold& fold, Body body) {
    static_assert(R == 1 || IS_SOLO);
    if constexpr (IS_SOLO) {
        for_each_tile<R>(league, matrix.pattern.rows, [&](const Rows<R>& rows, int) {
            body(rows, [&](auto& results) { EACH results[k] = rows.has[k] ? fold_row(fold, rows.at[k]) : typename Fold::Result{}; });
        });
    } else {
        for (u64 tile = league.first_tile(); tile < matrix.tiles; tile += league.tile_step()) {
            const u64 end = matrix.tile_rows[tile + 1];
            for (u64 first = matrix.tile_rows[tile]; first < end; first += WARP) {
                body(Rows<1>::from(first, end), [&](auto& results) {
                    results[0] = fold_rows(league, matrix, fold, first, min(end - first, u64(WARP)));
                });
            }
        }
    }
}
