// What generated passes are made of: rows for each thread, bases, and sums in a fixed order.
//
// Tiles are dealt to warps in turn, and the number of blocks follows from the pass and the device alone.
// So each partial sum always has the same terms, whichever block runs first.
#pragma once
#include "cache.cuh"

// The vectors of a variable. Steps are in elements.
struct Variable {
    void* first;
    u64 vector_step, column_step;
};

// The blocks that work on one column during one pass, as one of them sees it.
struct League {
    u64 column;
    u32 block, blocks;
    c64* numbers;
    // By sum, then by block.
    double* partials;

    u64 first_tile() const { return u64(block) * WARPS + uniform_warp(); }
    u64 tile_step() const { return u64(blocks) * WARPS; }

    template <class T> T* vector(const Variable& variable, int index = 0) const {
        return (T*)variable.first + column * variable.column_step + index * variable.vector_step;
    }
};

// The R rows that a thread works on at once, so that their loads overlap.
template <int R> struct Rows {
    u64 at[R];
    bool has[R];

    // A lane's share of the WARP * R rows from `first` on.
    static Rows from(u64 first, u64 end) {
        Rows rows;
        UNROLL for (int k = 0; k < R; ++k) rows.at[k] = first + lane() + k * WARP, rows.has[k] = rows.at[k] < end;
        return rows;
    }
};

#define EACH UNROLL for (int k = 0; k < R; ++k)

// Calls body(rows, nothing) for this warp's tiles.
template <int R, class Body> void for_each_tile(const League& league, u64 rows, Body body) {
    for (u64 first = league.first_tile() * (WARP * R); first < rows; first += league.tile_step() * (WARP * R)) {
        body(Rows<R>::from(first, rows), 0);
    }
}

// Sums that a block stages at once.
constexpr int STAGED_SUMS = 32;

inline double* staged_sums(int warp) {
    __shared__ double sums[WARPS][STAGED_SUMS];
    return sums[warp];
}

// Joins what the warps have staged into this block's partial sums. Bits of `largest` mark the maxima.
inline void publish_staged(const League& league, int position, int count, u32 largest) {
    __syncthreads();  // every warp has staged its sums
    if (threadIdx.x < count) {
        double total = 0;
        UNROLL for (int w = 0; w < WARPS; ++w) {
            const double part = staged_sums(w)[threadIdx.x];
            total = largest >> threadIdx.x & 1 ? larger(total, part) : total + part;
        }
        league.partials[u64(position + threadIdx.x) * league.blocks + league.block] = total;
    }
    __syncthreads();  // the staged sums have been read, and may be overwritten
}

template <class Join> void stage_sum(int index, double sum, Join join) {
    sum = join_lanes(sum, join);
    if (lane() == 0) staged_sums(warp())[index] = sum;
}

// The total of one sum over all blocks, found by one warp.
template <class Join> double total_of(const League& league, int position, Join join) {
    const double* partials = league.partials + u64(position) * league.blocks;
    if constexpr (IS_SOLO) return *partials;
    double total = 0;
    _Pragma("unroll 8") for (u32 block = lane(); block < league.blocks; block += WARP) {
        total = join(total, __ldcg(partials + block));
    }
    return join_lanes(total, join);
}

// The vectors start..end of a basis of COUNT, with the array that belongs to them.
template <class T, int COUNT> struct Span {
    const T* first;
    u64 step;
    int start, end;
    c64* array;

    // Vectors whose loads are in flight together.
    static constexpr int GROUP = COUNT > 4 ? 8 : COUNT > 2 ? 4 : COUNT;

    bool holds(int i) const { return start <= i && i < end; }

    template <int R> void load_group(int group, const Rows<R>& rows, T (&v)[GROUP][R]) const {
        UNROLL for (int j = 0; j < GROUP; ++j) {
            const int i = group * GROUP + j;
            EACH v[j][k] = holds(i) && rows.has[k] ? first[i * step + rows.at[k]] : T{};
        }
    }

    template <int R> void combine(const Rows<R>& rows, T (&sum)[R]) const {
        EACH sum[k] = T{};
        for (int group = start / GROUP; group * GROUP < end; ++group) {
            T v[GROUP][R];
            load_group(group, rows, v);
            UNROLL for (int j = 0; j < GROUP; ++j) {
                const T weight = holds(group * GROUP + j) ? cast<T>(array[group * GROUP + j]) : T{};
                EACH sum[k] = sum[k] + weight * v[j][k];
            }
        }
    }
};

// The inner products with a span. Each lane accumulates for one vector of each group.
// MAY_CACHE is for one projection of a kernel at most, and not in a resident kernel, which has no room.
template <class T, int COUNT, bool MAY_CACHE> struct Projection {
    using Sums = Double<T>;
    static constexpr int PARTS = Traits<T>::PARTS, GROUP = Span<T, COUNT>::GROUP, GROUPS = (COUNT + GROUP - 1) / GROUP;
    // Up to this many groups the sums are indexed by constants, and so stay in registers.
    static constexpr int UNROLLED = 8;
    static constexpr int LANES_PER_SUM = WARP / GROUP;

    // With more groups, the lanes of a sum take turns to keep it.
    static constexpr int SLOTS = GROUPS <= UNROLLED ? GROUPS : (GROUPS + LANES_PER_SUM - 1) / LANES_PER_SUM;
    // Half of a block's static shared memory. The rest is for the fold and the staged sums.
    static constexpr int CACHE_BYTES = 24 << 10;
    static constexpr bool IS_CACHED = MAY_CACHE && GROUPS > UNROLLED && sizeof(ThreadCache<Sums, SLOTS>) <= CACHE_BYTES;

    Span<T, COUNT> span;
    StackCache<Sums, IS_CACHED ? 1 : SLOTS> stacked;

    Projection(Span<T, COUNT> span) : span(span), stacked{} {
        if constexpr (IS_CACHED) for (int slot = 0; slot < SLOTS; ++slot) sums()[slot] = Sums{};
    }

    auto& sums() {
        if constexpr (IS_CACHED) {
            __shared__ ThreadCache<Sums, SLOTS> cached;
            return cached;
        } else {
            return stacked;
        }
    }

    static bool keeps(int group) { return group % LANES_PER_SUM == lane() % LANES_PER_SUM; }

    template <int R> void add(const Rows<R>& rows, const T (&w)[R]) {
        for (int group = span.start / GROUP; group * GROUP < span.end; ++group) {
            T v[GROUP][R];
            span.load_group(group, rows, v);
            Sums terms[GROUP] = {};
            UNROLL for (int j = 0; j < GROUP; ++j) EACH if (rows.has[k]) terms[j] = terms[j] + dot_term(v[j][k], w[k]);
            // Each step halves the terms of a lane, by trading the half that it drops for its partner's.
            UNROLL for (int half = GROUP / 2; half > 0; half /= 2) {
                const bool upper = lane() & (half * LANES_PER_SUM);
                UNROLL for (int j = 0; j < GROUP / 2; ++j) {
                    if (j >= half) continue;
                    const Sums kept = upper ? terms[j + half] : terms[j], dropped = upper ? terms[j] : terms[j + half];
                    terms[j] = kept + from_lane(dropped, lane() ^ (half * LANES_PER_SUM));
                }
            }
            if constexpr (GROUPS <= UNROLLED) {
                UNROLL for (int g = 0; g < GROUPS; ++g) if (g == group) sums()[g] = sums()[g] + terms[0];
            } else {
                const Sums sum = join_lanes(terms[0], Sum{}, LANES_PER_SUM);
                if (keeps(group)) sums()[group / LANES_PER_SUM] = sums()[group / LANES_PER_SUM] + sum;
            }
        }
    }

    void publish_group(const League& league, int position, int group, Sums sum) const {
        if (group * GROUP >= span.end) return;
        sum = join_lanes(sum, Sum{}, LANES_PER_SUM);
        if (lane() % LANES_PER_SUM == 0) {
            double* staged = staged_sums(warp()) + lane() / LANES_PER_SUM * PARTS;
            staged[0] = real_part(sum);
            if (PARTS == 2) staged[1] = imaginary_part(sum);
        }
        publish_staged(league, position + group * GROUP * PARTS, min(GROUP, COUNT - group * GROUP) * PARTS, 0);
    }

    void publish(const League& league, int position) {
        if constexpr (GROUPS <= UNROLLED) {
            UNROLL for (int group = 0; group < GROUPS; ++group) publish_group(league, position, group, sums()[group]);
        } else {
            for (int group = 0; group < GROUPS; ++group) {
                publish_group(league, position, group, keeps(group) ? sums()[group / LANES_PER_SUM] : Sums{});
            }
        }
    }
};

// Writes the totals of a projection to the span's array. The warps share the work.
template <class T, int COUNT> void finish_projection(const League& league, int position, const Span<T, COUNT>& span) {
    constexpr int PARTS = Traits<T>::PARTS;
    // In a block that is alone, a total is one number, and one thread fetches it.
    constexpr int WIDTH = IS_SOLO ? 1 : WARP;
    for (int part = span.start * PARTS + threadIdx.x / WIDTH; part < span.end * PARTS; part += BLOCK / WIDTH) {
        const double total = total_of(league, position + part, Sum{});
        if (threadIdx.x % WIDTH == 0) (part % PARTS ? span.array[part / PARTS].im : span.array[part / PARTS].re) = total;
    }
}
