// The inverses of diagonal blocks, as in `core/src/inverse/blocks.rs`. A crew takes a block.
#include "blocks.cuh"
#include "inverse.cuh"

using T = SCALAR;
using W = Double<T>;
using Real = decltype(real_part(T{}));
using Own = Crew<CAPACITY>;
constexpr int PARTS = Traits<T>::PARTS;

struct Inverses {
    const u32* starts;
    const u64* squares;
    W* exact;
    u32* headers;
    u64* places;
    u64 blocks;
};

// Gauss-Jordan elimination on columns, during which each lane works on one row.
KERNEL(WARP) invert_blocks(Matrix<T> a, const Real* scales, double accuracy, Inverses into) {
    // By column and then by row. The padding keeps a row's entries in different banks.
    __shared__ W all_entries[Own::PER_WARP][CAPACITY][CAPACITY + 1];
    __shared__ u8 all_pivots[Own::PER_WARP][CAPACITY];
    const u64 block = Own::problem();
    if (block >= into.blocks) return;
    const u32 first = into.starts[block];
    const int size = into.starts[block + 1] - first, own = Own::rank();
    const bool has_work = own < size;
    auto& entries = all_entries[Own::index()];
    u8* pivots = all_pivots[Own::index()];
    // The 1-norm and the largest modulus, from one column in each lane.
    const auto measure = [&] {
        double sum = 0, largest = 0;
        for (int i = 0; has_work && i < size; ++i) {
            sum += magnitude(entries[own][i]), largest = larger(largest, magnitude(entries[own][i]));
        }
        return double2{Own::largest(sum), Own::largest(largest)};
    };

    for (int i = 0; has_work && i < size; ++i) {
        entries[own][i] = double(scales[first + own]) * (double(scales[first + i]) * cast<W>(a.at(first + i, first + own)));
    }
    const double norm = measure().x;
    Own::barrier();  // the block is gathered and measured
    for (int k = 0; k < size; ++k) {
        int best = k;
        for (int j = k + 1; j < size; ++j) best = magnitude(entries[j][k]) > magnitude(entries[best][k]) ? j : best;
        const W inverse = Divide(cast<W>(1.0), entries[best][k]);
        Own::barrier();  // all have the pivot, and its row may change
        W chosen{};
        if (has_work) chosen = entries[best][own] * inverse, entries[best][own] = entries[k][own];
        if (own == k) pivots[k] = best;
        Own::barrier();  // the columns have changed places
        if (has_work && own != k) {
            for (int j = 0; j < size; ++j) entries[j][own] = j == k ? chosen : entries[j][own] - entries[j][k] * chosen;
        }
        Own::barrier();  // all have read row k, which each lane now finishes in its own column
        if (has_work) entries[own][k] = own == k ? inverse : W{} - entries[own][k] * inverse;
        Own::barrier();  // the step is finished
    }
    for (int k = size - 1; has_work && k >= 0; --k) {
        const W entry = entries[own][k];
        entries[own][k] = entries[own][pivots[k]], entries[own][pivots[k]] = entry;
    }
    const double2 sizes = measure();
    Own::barrier();  // the rows are in order
    for (int j = 0; has_work && j < size; ++j) into.exact[into.squares[block] + j * size + own] = entries[j][own];
    if (own > 0) return;
    const Encoding encoding = Encoding::choose(sizeof(T) == sizeof(W), size, norm, sizes.x, sizes.y, accuracy);
    into.headers[block] = encoding.header, into.places[block] = encoding.words(PARTS * size * size);
}

KERNEL(WARP) encode_blocks(Inverses from, u32* words) {
    const u64 block = Own::problem();
    if (block >= from.blocks) return;
    const double* exact = (const double*)(from.exact + from.squares[block]);
    const int parts = PARTS * (from.squares[block + 1] - from.squares[block]);
    const Encoding encoding{from.headers[block]};
    for (int part = Own::rank(); part < parts; part += CAPACITY) encoding.write(words + from.places[block], part, exact[part]);
}
