// The product with a packed matrix, as `core/src/packing` lays it out. A lane has one row of each slice.
#pragma once
#include "fold.cuh"

constexpr int WINDOW = 256, SLICES_PER_WINDOW = WINDOW / WARP;

struct Slices {
    u8* order;
    u64 *value_starts, *index_starts;
    u32* indices;
    u64* long_starts;
    u32* long_rows;
};

// The column from which a window's narrow indices count, and which padding points to.
inline u32 base_of(u64 window, u64 cols, int block = 1) { return min(window * WINDOW * block, cols - block); }

// Row i's value lies at start + i. In the table of these, a diagonal and its mirror image are
// neighbours, so that the second read finds the values in L2.
struct alignas(16) DiagonalPlace {
    i64 offset, twice_start_plus_is_mirrored;
};

struct PackedParts {
    Pattern pattern;
    Slices slices;
    u64 cols, slices_start;
    const DiagonalPlace* diagonals;
    u64 diagonal_count;
    // The rows in which every diagonal lies inside the matrix.
    u64 interior_start, interior_end;
};

// The template's flags say which parts the matrix has, so that the others cost nothing.
template <bool UNIT_DIAGONAL, bool HAS_SLICES, bool IS_SORTED> struct Packed : PackedParts {};

template <class V, class T> struct PackedProduct : Product<V, T> {
    typename Sources<T>::Plain long_rows;
};

// A zero stands for no entry, so it must not pass on a NaN.
template <class V, class T> T add_term(T sum, V a, T x) { return is_zero(a) ? sum : sum + a * x; }

template <class V, class T, int N> Bundle<T, N> add_term(Bundle<T, N> sum, V a, Bundle<T, N> x) {
    UNROLL for (int g = 0; g < N; ++g) sum.of[g] = add_term(sum.of[g], a, x.of[g]);
    return sum;
}

// Adds N diagonals. In the interior no row needs a test, and a lane's rows lie WARP apart. Elsewhere a
// term outside the matrix loads the first value: with conditions on them, the loads would go one by one.
template <int N, bool IS_INTERIOR, class V, class T, int R>
void add_group(const DiagonalPlace* places, u64 cols, const PackedProduct<V, T>& product, const Rows<R>& rows, T (&sums)[R]) {
    V a[N][R];
    T x[N][R];
    u64 columns[N][R];
    UNROLL for (int j = 0; j < N; ++j) {
        const DiagonalPlace place = places[j];
        EACH {
            const u64 row = rows.at[0] + k * WARP, column = row + place.offset;
            const bool exists = IS_INTERIOR || (rows.has[k] && column < cols);
            const V value = product.values[exists ? row + (place.twice_start_plus_is_mirrored >> 1) : 0];
            columns[j][k] = exists ? column : 0;
            if constexpr (!IS_BUNDLE<T>) x[j][k] = product.x[columns[j][k]];
            a[j][k] = !exists ? V{} : place.twice_start_plus_is_mirrored & 1 ? Conjugate(value) : value;
        }
    }
    // So many bundles would not fit the registers. They come from a cache, and can wait their turn.
    UNROLL for (int j = 0; j < N; ++j) EACH sums[k] = add_term(sums[k], a[j][k], IS_BUNDLE<T> ? product.x[columns[j][k]] : x[j][k]);
}

template <bool IS_INTERIOR, class Matrix, class V, class T, int R>
void add_diagonals(const Matrix& matrix, const PackedProduct<V, T>& product, const Rows<R>& rows, T (&sums)[R]) {
    // Six diagonals at once are a whole seven-point stencil with a unit diagonal.
    constexpr int GROUP = IS_BUNDLE<T> ? (IS_INTERIOR ? 4 : 1) : R == 1 && sizeof(T) < 16 ? 12 : R == 1 || IS_INTERIOR ? 6 : 2;
    const DiagonalPlace *places = matrix.diagonals, *const end = places + matrix.diagonal_count;
    const auto add_groups = [&](auto size) {
        constexpr int N = decltype(size)::VALUE;
        _Pragma("unroll 1") for (; end - places >= N; places += N) add_group<N, IS_INTERIOR>(places, matrix.cols, product, rows, sums);
    };
    add_groups(Constant<GROUP>{});
    if constexpr (GROUP > 6) add_groups(Constant<6>{});
    if constexpr (GROUP > 2) add_groups(Constant<2>{});
    add_groups(Constant<1>{});
}

template <class Matrix, class V, class T> T add_slice(const Matrix& matrix, const PackedProduct<V, T>& product, u64 slice, T sum) {
    constexpr int N = IN_FLIGHT<T>;
    const u64 value_start = matrix.slices.value_starts[slice], index_start = matrix.slices.index_starts[slice];
    const int width = matrix.slices.value_starts[slice + 1] - value_start;
    const bool is_narrow = int(matrix.slices.index_starts[slice + 1] - index_start) < width;
    const V* values = product.values + matrix.slices_start + value_start * WARP + lane();
    const u32* indices = matrix.slices.indices + index_start * WARP + lane();
    const u32 base = base_of(slice / SLICES_PER_WINDOW, matrix.cols);
    for (int left = width; left > 0; left -= N, values += N * WARP, indices += (is_narrow ? N / 2 : N) * WARP) {
        u32 columns[N];
        V a[N];
        T x[N];
        UNROLL for (int j = 0; j < N; ++j) a[j] = j < left ? load_once(values + j * WARP) : V{};
        if (is_narrow) {
            UNROLL for (int j = 0; j < N; j += 2) {
                const u32 pair = j < left ? load_once(indices + j / 2 * WARP) : 0;
                columns[j] = base + short(pair), columns[j + 1] = base + (int(pair) >> 16);
            }
        } else {
            UNROLL for (int j = 0; j < N; ++j) columns[j] = j < left ? load_once(indices + j * WARP) : base;
        }
        UNROLL for (int j = 0; j < N; ++j) x[j] = j < left ? product.x[columns[j]] : T{};
        UNROLL for (int j = 0; j < N; ++j) sum = add_term(sum, a[j], x[j]);
    }
    return sum;
}

template <class V, class T, int R>
void take_long_rows(const Slices& slices, const PackedProduct<V, T>& product, u64 window, const Rows<R>& rows, T (&sums)[R]) {
    if (!product.long_rows) return;
    for (u64 i = slices.long_starts[window]; i < slices.long_starts[window + 1]; ++i) {
        EACH if (rows.at[k] == slices.long_rows[i]) sums[k] = product.long_rows[i];
    }
}

// The first slice of a sorted window is the widest, so the warps of a block take it in turns.
inline u64 slice_in_turn(u64 tile, int turn) {
    return tile / SLICES_PER_WINDOW * SLICES_PER_WINDOW + (tile + turn) % SLICES_PER_WINDOW;
}

template <int R, bool UNIT_DIAGONAL, bool HAS_SLICES, bool IS_SORTED, class V, class T, class Body>
void for_each_tile(const League& league, const Packed<UNIT_DIAGONAL, HAS_SLICES, IS_SORTED>& matrix, const PackedProduct<V, T>& product, Body body) {
    static_assert(!IS_SORTED || R == 1);
    const u64 row_count = matrix.pattern.rows, end = (row_count + WINDOW - 1) / WINDOW * SLICES_PER_WINDOW;
    int turn = 0;
    for (u64 first = league.first_tile() * R; first < end; first += league.tile_step() * R) {
        const u64 window = first / SLICES_PER_WINDOW;
        const u64 slice = IS_SORTED ? slice_in_turn(first, turn++) : first;
        Rows<R> rows = Rows<R>::from(slice * WARP, row_count);
        if constexpr (IS_SORTED) {
            rows.at[0] = window * WINDOW + matrix.slices.order[rows.at[0]];
            rows.has[0] = rows.at[0] < row_count;
        }
        body(rows, [&](T(&sums)[R]) {
            EACH sums[k] = UNIT_DIAGONAL && rows.has[k] ? product.x[rows.at[k]] : T{};
            if constexpr (IS_SORTED) {
                if (matrix.diagonal_count > 0) add_group<1, false>(matrix.diagonals, matrix.cols, product, rows, sums);
            } else if (matrix.interior_start <= slice * WARP && (slice + R) * WARP <= matrix.interior_end) {
                add_diagonals<true>(matrix, product, rows, sums);
            } else {
                add_diagonals<false>(matrix, product, rows, sums);
            }
            if constexpr (HAS_SLICES) EACH sums[k] = add_slice(matrix, product, slice + k, sums[k]);
            take_long_rows(matrix.slices, product, window, rows, sums);
        });
    }
}
