// Scan, sort and their relatives, and the analysis and packing of matrices.
// Every parameter is made of 64-bit words.
#include "csr.cuh"
#include "packing.cuh"
#include "scan.cuh"

#define KERNEL extern "C" __global__ __launch_bounds__(BLOCK) void

// The items of one warp in a sort.
constexpr u64 SEGMENT = 2048;
constexpr int DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

inline u64 segment_of_warp() { return thread_in_grid() / WARP; }

KERNEL scan(u64* counts, u64 len, Notice* notices, u64* tally) { scan_tile(counts, len, notices, tally); }

// One digit of a stable radix sort. With no `sorted` it counts each segment's digits into `places`, by
// digit and then by segment. Once those are scanned, a second launch moves the keys there.
template <class Key>
void deal(const Key* keys, const u64* origins, u64 len, int shift, u64* places, Key* sorted, u64* sorted_origins) {
    __shared__ u64 next_of_warp[WARPS][DIGITS];
    u64* const next = next_of_warp[warp()];
    const u64 segment = segment_of_warp(), segments = (len + SEGMENT - 1) / SEGMENT;
    if (segment >= segments) return;
    for (int digit = lane(); digit < DIGITS; digit += WARP) next[digit] = sorted ? places[digit * segments + segment] : 0;
    const u64 end = min((segment + 1) * SEGMENT, len);
    for (u64 i = segment * SEGMENT + lane(); i - lane() < end; i += WARP) {
        const Key key = i < end ? keys[i] : 0;
        const int digit = i < end ? int(key >> shift) & (DIGITS - 1) : -1;
        const u32 peers = __match_any_sync(ALL_LANES, digit);
        const int rank = __popc(peers & ((1u << lane()) - 1));
        __syncwarp();  // the places are up to date
        const u64 place = i < end ? next[digit] + rank : 0;
        __syncwarp();  // all have read them
        if (i < end && rank == 0) next[digit] = place + __popc(peers);
        if (i < end && sorted) sorted[place] = key, sorted_origins[place] = origins ? origins[i] : i;
    }
    __syncwarp();  // the counts are final
    if (!sorted) for (int digit = lane(); digit < DIGITS; digit += WARP) places[digit * segments + segment] = next[digit];
}

KERNEL deal_4(const u32* keys, const u64* origins, u64 len, u64 shift, u64* places, u32* sorted, u64* sorted_origins) {
    deal(keys, origins, len, shift, places, sorted, sorted_origins);
}

KERNEL deal_8(const u64* keys, const u64* origins, u64 len, u64 shift, u64* places, u64* sorted, u64* sorted_origins) {
    deal(keys, origins, len, shift, places, sorted, sorted_origins);
}

template <class T> void gather(const T* source, u64 source_len, const u64* positions, u64 len, T* result) {
    const u64 i = thread_in_grid();
    if (i < len) result[i] = positions[i] < source_len ? source[positions[i]] : T{};
}

KERNEL gather_4(const u32* source, u64 size, const u64* positions, u64 len, u32* result) { gather(source, size, positions, len, result); }
KERNEL gather_8(const u64* source, u64 size, const u64* positions, u64 len, u64* result) { gather(source, size, positions, len, result); }
KERNEL gather_16(const c64* source, u64 size, const u64* positions, u64 len, c64* result) { gather(source, size, positions, len, result); }

KERNEL rows_of_entries(Pattern pattern, u32* rows) {
    const u64 entry = thread_in_grid();
    if (entry < pattern.entries) rows[entry] = pattern.row_of(entry);
}

KERNEL offsets_of_keys(const u32* keys, u64 len, u64 bound, u64* offsets) {
    const u64 number = thread_in_grid();
    if (number <= bound) offsets[number] = first_where(len, [&](u64 i) { return keys[i] >= number; });
}

// A tile starts at the first row that has `cost` times its number in entries and rows before it.
// Where rows are short it starts a little earlier, on a whole number of warps.
KERNEL cut_tiles(Pattern pattern, u64 cost, u64 tiles, u32* tile_rows) {
    const u64 tile = thread_in_grid();
    if (tile > tiles) return;
    const u64 row = first_where(pattern.rows, [&](u64 row) { return pattern.offsets[row] + row >= tile * cost; });
    const u64 aligned = row / WARP * WARP;
    tile_rows[tile] = tile < tiles && pattern.offsets[row] - pattern.offsets[aligned] <= cost / 2 ? aligned : row;
}

KERNEL find_pieces(Pattern pattern, u32* piece_rows, u32* found) {
    const u64 piece = thread_in_grid();
    if (piece >= pattern.entries / PIECE) return;
    const u64 row = pattern.row_of(piece * PIECE), start = pattern.offsets[row], end = pattern.offsets[row + 1];
    const bool is_whole = end - start > HUGE_ROW && (piece + 1) * PIECE <= end;
    piece_rows[piece] = is_whole ? row : NO_ROW;
    if (is_whole) atomicOr(found, 1);
}

// A few words that come with the launch, which unlike a copy never waits for the stream.
struct Note {
    u32 words[BLOCK];
};

// Lines of 32-bit words, a pitch of words apart. A thread takes one word.
struct Lines {
    u64 width, height, from_pitch, to_pitch;

    void copy(const u32* from, u32* to) const {
        const u64 line = thread_in_grid() / width, word = thread_in_grid() % width;
        if (line < height) to[line * to_pitch + word] = from[line * from_pitch + word];
    }
};

KERNEL write_note(Lines lines, u32* to, const __grid_constant__ Note note) { lines.copy(note.words, to); }
KERNEL copy_lines(Lines lines, u32* to, const u32* from) { lines.copy(from, to); }

KERNEL measure_slices(Split split, Slices slices) { measure(split, slices); }
KERNEL fill_slice_indices(Split split, Slices slices) { fill_indices(split, slices); }

#define VALUE_KERNELS(V, U)                                                                                    \
    KERNEL fill_values_##V##_##U(Split split, Slices slices, Scaled<V> scaled, const i64* destinations,         \
                                 u64 slices_start, U* packed) {                                                \
        fill_values(split, slices, scaled, destinations, slices_start, packed);                                \
    }                                                                                                          \
    KERNEL scale_values_##V##_##U(Pattern pattern, Scaled<V> scaled, U* result) { scale_values(pattern, scaled, result); }

VALUE_KERNELS(float, float)
VALUE_KERNELS(double, double)
VALUE_KERNELS(double, float)
VALUE_KERNELS(c32, c32)
VALUE_KERNELS(c64, c64)
VALUE_KERNELS(c64, c32)

#define CHECKSUM_KERNEL(V) \
    KERNEL mirror_checksum_##V(Pattern pattern, const V* values, u64* total) { mirror_checksum(pattern, values, total); }

CHECKSUM_KERNEL(float)
CHECKSUM_KERNEL(double)
CHECKSUM_KERNEL(c32)
CHECKSUM_KERNEL(c64)
