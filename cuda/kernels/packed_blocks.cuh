// The product with slices of B x B blocks. A lane has all B rows of a line.
#pragma once
#include "packed.cuh"

template <int B> struct Blocks : PackedParts {};

// Adds N columns of each lane's block.
template <int N, int B, class V, class T> void add_columns(const V* values, const PackedProduct<V, T>& product, u32 column, T (&sums)[B]) {
    V a[N][B];
    T x[N];
    UNROLL for (int j = 0; j < N; ++j) UNROLL for (int i = 0; i < B; ++i) a[j][i] = load_once(values + (j * B + i) * WARP);
    UNROLL for (int j = 0; j < N; ++j) x[j] = product.x[column + j];
    UNROLL for (int j = 0; j < N; ++j) UNROLL for (int i = 0; i < B; ++i) sums[i] = add_term(sums[i], a[j][i], x[j]);
}

template <int B, class V, class T> void add_blocks(const Slices& slices, const PackedProduct<V, T>& product, u64 slice, T (&sums)[B]) {
    // The bytes of values and of x that a lane can have in flight.
    constexpr int ROOM = 128, BLOCK_BYTES = B * (B * sizeof(V) + sizeof(T));
    constexpr int COLUMNS = BLOCK_BYTES <= ROOM ? B : 1, SLOTS = BLOCK_BYTES <= ROOM ? ROOM / BLOCK_BYTES : 1;
    const u64 start = slices.value_starts[slice];
    const int width = slices.value_starts[slice + 1] - start;
    const V* values = product.values + start * (B * B * WARP) + lane();
    const u32* const indices = slices.indices + start * WARP + lane();
    // Each index is read a step ahead, so that x need not wait for it.
    u32 next = width > 0 ? load_once(indices) : 0;
    _Pragma("unroll SLOTS") for (int slot = 0; slot < width; ++slot) {
        const u32 column = next;
        next = load_once(indices + min(slot + 1, width - 1) * WARP);
        _Pragma("unroll 1") for (int j = 0; j < B; j += COLUMNS, values += COLUMNS * B * WARP) {
            add_columns<COLUMNS>(values, product, column + j, sums);
        }
    }
}

// The rest of the pass takes a line's rows one after another, which spares registers.
template <int R, int B, class V, class T, class Body>
void for_each_tile(const League& league, const Blocks<B>& matrix, const PackedProduct<V, T>& product, Body body) {
    static_assert(R == 1);
    const u64 row_count = matrix.pattern.rows, end = (row_count + B * WINDOW - 1) / (B * WINDOW) * SLICES_PER_WINDOW;
    int turn = 0;
    for (u64 tile = league.first_tile(); tile < end; tile += league.tile_step()) {
        const u64 window = tile / SLICES_PER_WINDOW, slice = slice_in_turn(tile, turn++);
        const u64 first = (window * WINDOW + matrix.slices.order[slice * WARP + lane()]) * B;
        T sums[B] = {};
        _Pragma("unroll 1") for (int i = 0; i < B; ++i) {
            const Rows<1> rows{{first + i}, {first + i < row_count}};
            body(rows, [&](T(&results)[1]) {
                if (i == 0) add_blocks(matrix.slices, product, slice, sums);
                results[0] = sums[0];
                UNROLL for (int later = 1; later < B; ++later) sums[later - 1] = sums[later];
                take_long_rows(matrix.slices, product, window, rows, results);
            });
        }
    }
}
