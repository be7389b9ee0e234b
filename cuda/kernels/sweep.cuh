// What all sweeps share. A row does not wait at a barrier, but watches the results that it needs, after
// W. Liu, A. Li, J. Hogg, I. S. Duff and B. Vinter, "A synchronization-free algorithm for parallel sparse
// triangular solves", LNCS 9833.
//
// A block draws a ticket for its rows, which wait only for those of earlier tickets and earlier warps. So
// the first unfinished rows always belong to a block that is running, however blocks are scheduled.
#pragma once
#include "fold.cuh"
#include "team.cuh"

// The entries that a lane loads at once. A row gets enough lanes to need one such batch, or else a whole warp.
constexpr int BATCH = 4;

// Some entries of one row.
struct Stretch {
    u64 first;
    u32 len;
};

// The entries of a pattern that lie strictly on one side.
struct Triangle : Pattern {
    u64 is_upper;

    // A row's place in a serial sweep, and the row at such a place.
    u32 flip(u32 index) const { return is_upper ? u32(rows) - 1 - index : index; }

    Stretch on_side(u32 row, bool upper) const {
        const u64 first = offsets[row];
        const u32 len = offsets[row + 1] - first;
        const u32 before = first_where(len, [&](u32 k) { return columns[first + k] >= row + upper; });
        return upper ? Stretch{first + before, len - before} : Stretch{first, before};
    }
    Stretch of(u32 row) const { return on_side(row, is_upper); }

    // The entries from the farthest to the nearest, whose row is likely to be finished last.
    u64 entry(Stretch stretch, u32 k) const { return stretch.first + (is_upper ? stretch.len - 1 - k : k); }
};

// A lane's part in a slice.
struct Seat {
    // Its row's place in the order of the sweep.
    u32 place;
    // How many lanes that row has, and which of them this is.
    int lanes, rank;
    bool is_taken;
};

// The rows are sorted by level, and cut into slices for one warp each. A slice's rows do not wait for each other.
struct Slices {
    // Where each starts, and where the last ends.
    const u32* starts;
    u64 count;

    // The warp's lanes are shared out evenly, in powers of two.
    Seat seat(u64 slice) const {
        const u32 first = starts[slice], rows = starts[slice + 1] - first;
        const int shift = __clz(rows - 1) - __clz(WARP - 1), lanes = 1 << shift;
        return {first + (lane() >> shift), lanes, lane() & (lanes - 1), u32(lane() >> shift) < rows};
    }

    // Calls work(seat) for slices in the order of the tickets, which are counted from `first`.
    template <class Work> void in_order(u32* tickets, u32 first, Work work) const {
        for (;;) {
            const u32 ticket = Team::broadcast(0, threadIdx.x == 0 ? atomicAdd(tickets, 1) - first : 0);
            const u64 slice = u64(ticket) * WARPS + warp();
            if (u64(ticket) * WARPS >= count) return;
            if (slice < count) work(seat(slice));
        }
    }
};

// A word that another block writes. It carries its own meaning, so nothing need be ordered with it.
inline u32 peek(const u32* from) {
    u32 word;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(from));
    return word;
}
inline u64 peek(const u64* from) {
    u64 word;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from));
    return word;
}
inline void post(u32* to, u32 word) { asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(word)); }
inline void post(u64* to, u64 word) { asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word)); }

template <int BYTES> struct WordFor { using Type = u64; };
template <> struct WordFor<4> { using Type = u32; };

// A scalar as the words that are read and written whole. A word of all ones, which is a NaN, is blank.
// A place holds a blank until its result is there, so a result is its own flag and no fence is needed.
template <class T> struct Note {
    using Word = typename WordFor<sizeof(T)>::Type;
    static constexpr int WORDS = sizeof(T) / sizeof(Word);
    static constexpr Word BLANK = ~Word(0);
    Word words[WORDS];

    static Note blank() {
        Note note;
        UNROLL for (Word& word : note.words) word = BLANK;
        return note;
    }

    // A result that looks blank becomes another NaN.
    static Note of(T value) {
        Note note;
        memcpy(note.words, &value, sizeof(T));
        UNROLL for (Word& word : note.words) word = word == BLANK ? BLANK >> 1 : word;
        return note;
    }

    T value() const {
        T value;
        memcpy(&value, words, sizeof(T));
        return value;
    }

    bool is_blank() const { return words[0] == BLANK || words[WORDS - 1] == BLANK; }

    void read(const T* from) {
        UNROLL for (int i = 0; i < WORDS; ++i) words[i] = peek((const Word*)from + i);
    }

    void write(T* to) const {
        UNROLL for (int i = 0; i < WORDS; ++i) post((Word*)to + i, words[i]);
    }
};
