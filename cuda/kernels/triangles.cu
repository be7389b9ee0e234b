// The rows of FSAI and ISAI, as in `core/src/inverse/rows.rs`.
#include "inverse.cuh"

using T = SCALAR;
using W = Double<T>;
constexpr int LANES = CAPACITY < WARP ? CAPACITY : WARP;

// A crew takes a row, and factors its part of A as CCᴴ in shared memory, a column at a time.
KERNEL(WARP) fsai(Matrix<T> a, Pattern shape, T* values) {
    using Own = Crew<LANES>;
    // The rows of C end to end, with one over each diagonal entry in its place.
    __shared__ W factors[Own::PER_WARP][CAPACITY * (CAPACITY + 1) / 2], sums[Own::PER_WARP][CAPACITY];
    const u64 row = Own::problem();
    if (row >= shape.rows) return;
    const u64 start = shape.offsets[row];
    const int size = shape.offsets[row + 1] - start, rank = Own::rank();
    const u32* columns = shape.columns + start;
    const auto row_of = [&](int i) { return factors[Own::index()] + i * (i + 1) / 2; };
    W* g = sums[Own::index()];

    for (int j = rank; j < size; j += LANES) g[j] = cast<W>(j == size - 1 ? 1.0 : 0.0);
    for (int i = 0; i < size; ++i) {
        for (int j = rank; j <= i; j += LANES) row_of(i)[j] = cast<W>(a.at(columns[i], columns[j]));
    }
    Own::barrier();  // the matrix is gathered
    for (int j = 0; j < size; ++j) {
        const W* other = row_of(j);
        for (int i = j + rank; i < size; i += LANES) {
            W *own = row_of(i), rest = own[j];
            for (int k = 0; k < j; ++k) rest = rest - own[k] * Conjugate(other[k]);
            own[j] = rest;
        }
        Own::barrier();  // the pivot is written
        const double pivot = real_part(other[j]), inverse = pivot > 0 ? 1 / sqrt(pivot) : sqrt(-1.0);
        Own::barrier();  // all have read it, and it may be overwritten
        for (int i = j + rank; i < size; i += LANES) row_of(i)[j] = i == j ? cast<W>(inverse) : inverse * row_of(i)[j];
        Own::barrier();  // the column is finished
    }
    for (int k = size - 1; k >= 0; --k) {
        const W element = real_part(row_of(k)[k]) * g[k];
        for (int j = rank; j < k; j += LANES) g[j] = g[j] - element * row_of(k)[j];
        if (rank == 0) values[start + k] = cast<T>(element);
        Own::barrier();  // the next sum is complete
    }
}

// A crew takes a row. Each lane keeps the sums of its own columns, while the elements take turns from the diagonal outwards.
KERNEL(WARP) isai(Matrix<T> factor, const T* inverses, const T* diagonal, Pattern shape, u64 is_lower, T* values) {
    using Own = Crew<LANES>;
    __shared__ T all_sums[Own::PER_WARP][CAPACITY];
    const u64 row = Own::problem();
    if (row >= shape.rows) return;
    const u64 start = shape.offsets[row];
    const int size = shape.offsets[row + 1] - start, rank = Own::rank();
    const auto entry = [&](int turn) { return start + (is_lower ? size - 1 - turn : turn); };
    T* sums = all_sums[Own::index()];

    for (int turn = 0; turn < size; ++turn) {
        const u32 column = shape.columns[entry(turn)];
        const T element = turn == 0 ? diagonal[column] : sums[turn] * inverses[column];
        for (int later = turn + 1 + rank; later < size; later += LANES) {
            sums[later] = (turn == 0 ? T{} : sums[later]) - element * factor.at(column, shape.columns[entry(later)]);
        }
        if (rank == 0) values[entry(turn)] = element;
        Own::barrier();  // the next sum is complete
    }
}
