// Loads, and what the 32 lanes of a warp do together. Every lane must make each of those calls.
#pragma once
#include "scalar.cuh"

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;
// Eight blocks of this size fill a multiprocessor, and one block's sums are still cheap.
// A block that has a whole system to itself is sized for that system.
#ifdef SOLO_BLOCK
constexpr bool IS_SOLO = true;
constexpr int BLOCK = SOLO_BLOCK;
#else
constexpr bool IS_SOLO = false;
constexpr int BLOCK = 256;
#endif
constexpr int WARPS = BLOCK / WARP;

inline int lane() { return threadIdx.x % WARP; }
inline int warp() { return threadIdx.x / WARP; }
// The same, in a form from which the compiler sees that all lanes take the same branches.
inline int uniform_warp() { return __shfl_sync(ALL_LANES, warp(), 0); }
inline u64 thread_in_grid() { return u64(blockIdx.x) * BLOCK + threadIdx.x; }

// For data that is read once, and should not push the gathered vector out of the caches.
template <class T> T load_once(const T* from) { return __ldcs(from); }
inline c32 load_once(const c32* from) { const float2 v = __ldcs((const float2*)from); return {v.x, v.y}; }
inline c64 load_once(const c64* from) { const double2 v = __ldcs((const double2*)from); return {v.x, v.y}; }

// Another lane's value of any plain type.
template <class T> T from_lane(T value, int source) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
    UNROLL for (u32& word : words) word = __shfl_sync(ALL_LANES, word, source);
    memcpy(&value, words, sizeof(T));
    return value;
}
inline double from_lane(double value, int source) { return __shfl_sync(ALL_LANES, value, source); }
template <class R> Complex<R> from_lane(Complex<R> a, int source) {
    return {from_lane(a.re, source), from_lane(a.im, source)};
}

struct Sum {
    template <class T> T operator()(T a, T b) const { return a + b; }
};

struct Maximum {
    template <class T> T operator()(T a, T b) const { return cast<T>(larger(real_part(a), real_part(b))); }
};

// Joins each group of `width` adjacent lanes, a power of two. All of the group get the result.
template <class T, class Join> T join_lanes(T value, Join join, int width = WARP) {
    for (int distance = width / 2; distance > 0; distance /= 2) value = join(value, from_lane(value, lane() ^ distance));
    return value;
}

// The inclusive scan of the lanes from `first` to this one. Lanes that share a segment pass the same `first`.
template <class T, class Join> T scan_lanes(T value, Join join, int first = 0) {
    UNROLL for (int distance = 1; distance < WARP; distance *= 2) {
        const T before = from_lane(value, lane() - distance);
        if (lane() - distance >= first) value = join(before, value);
    }
    return value;
}

// The first position in 0..count at which a rising predicate holds, or count.
template <class Index, class Holds> Index first_where(Index count, Holds holds) {
    Index low = 0;
    while (low < count) {
        const Index middle = low + (count - low) / 2;
        if (holds(middle)) count = middle; else low = middle + 1;
    }
    return low;
}
