// What the kernels of approximate inverses share. A source that is compiled for one scalar has it as SCALAR,
// and one that solves dense problems in shared memory has their most rows as CAPACITY.
#pragma once
#include "fold.cuh"

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void

template <class T> struct Matrix {
    Pattern pattern;
    const T* values;

    // Zero where there is no entry.
    T at(u64 row, u32 column) const {
        const u64 start = pattern.offsets[row];
        const u32 len = pattern.offsets[row + 1] - start, *columns = pattern.columns + start;
        const u32 k = first_where(len, [&](u32 k) { return columns[k] >= column; });
        return k < len && columns[k] == column ? values[start + k] : T{};
    }
};

// The lanes that solve one dense problem together. A block is one warp, whose crews do not wait for each other.
template <int SIZE> struct Crew {
    static constexpr int PER_WARP = WARP / SIZE;

    static int index() { return threadIdx.x / SIZE; }
    static int rank() { return threadIdx.x % SIZE; }
    static u64 problem() { return u64(blockIdx.x) * PER_WARP + index(); }
    static u32 lanes() { return ALL_LANES >> (WARP - SIZE) << index() * SIZE; }
    static void barrier() { __syncwarp(lanes()); }

    // For all, and NaN if any has that.
    static double largest(double value) {
        for (int distance = SIZE / 2; distance > 0; distance /= 2) {
            value = larger(value, __shfl_xor_sync(lanes(), value, distance));
        }
        return value;
    }
};
