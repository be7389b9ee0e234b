// The product with several columns at once, which reads the matrix once for all of them. One kernel
// interleaves the columns, so that a few loads gather a row of them all, and a second multiplies. Each
// column gets the bits that it gets alone.
#pragma once
#include "packed_blocks.cuh"
#include "csr.cuh"
#include "launch.cuh"

// A group has room for WIDTH columns.
template <class V, class T, int WIDTH> struct Group {
    Variable values, x, long_rows, products;
    // For each group, `cols` rows of WIDTH elements.
    T* interleaved;
    u64 cols;

    // A league takes up to WIDTH columns that still run, so groups close up as columns halt, and empty ones
    // cost nothing. This calls body(which, count) with the narrowest bundle of columns that holds them.
    template <class Body> static void with_columns(const Run& run, Body body) {
        const u32 position = run.league().column * WIDTH, first = position / WARP * WARP, column = first + lane();
        u32 running = __ballot_sync(ALL_LANES, column < run.columns && !is_halted(run.numbers + column * run.slots));
        for (u32 skipped = first; skipped < position; ++skipped) running &= running - 1;
        if (running != 0) narrow<WIDTH>(first, running, min(__popc(running), WIDTH), body);
    }

    // Spare places repeat the last column.
    template <int N, class Body> static void narrow(u32 first, u32 running, int count, Body body) {
        if constexpr (N > 2) {
            if (count <= N / 2) return narrow<N / 2>(first, running, count, body);
        }
        Bundle<u32, N> which;
        UNROLL for (int g = 0; g < N; ++g) {
            which.of[g] = first + __ffs(running) - 1;
            if (g + 1 < count) running &= running - 1;
        }
        body(which, count);
    }

    template <int N> static SomeColumns<T, N> columns(const Variable& variable, Bundle<u32, N> which) {
        return {(T*)variable.first, variable.column_step, which};
    }

    template <int N> Planes<T, N> planes(const League& league, Bundle<u32, N>) const {
        return {(typename Planes<T, N>::Part*)(interleaved + league.column * WIDTH * cols), cols};
    }

    void interleave(const Run& run) const {
        const League league = run.league();
        with_columns(run, [&](auto which, int) {
            for_each_tile<1>(league, cols, [&](const Rows<1>& tile, int) {
                if (tile.has[0]) planes(league, which).set(tile.at[0], columns(x, which)[tile.at[0]]);
            });
        });
    }

    template <int R, class Matrix> void multiply(const Run& run, const Matrix& matrix) const {
        const League league = run.league();
        with_columns(run, [&](auto which, int count) {
            constexpr int N = sizeof(which) / sizeof(u32);
            const Operands<V, Bundle<T, N>> operands{matrix.pattern, (const V*)values.first, planes(league, which)};
            const PackedProduct<V, Bundle<T, N>> product{{operands}, columns(long_rows, which)};
            for_each_tile<R>(league, matrix, product, [&](const Rows<R>& tile, auto produce) {
                Bundle<T, N> sums[R];
                produce(sums);
                UNROLL for (int g = 0; g < N; ++g) EACH {
                    if (g < count && tile.has[k]) columns(products, which).column(g)[tile.at[k]] = sums[k].of[g];
                }
            });
        });
    }
};
