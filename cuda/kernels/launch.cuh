// The two ways to run generated stages: one kernel for each, or all in one resident grid.
//
// A stage is a struct of its arguments with `pass`, `finish` for its sums, and `then` for its statements.
#pragma once
#include "pass.cuh"

// Blocks that must fit on a multiprocessor. A pass needs its registers for loads in flight, and is
// slower if it spills them to make room for more blocks. So a heavy one asks for one block less.
constexpr int MIN_BLOCKS = 3, MIN_PHASE_BLOCKS = 4, MIN_RESIDENT_BLOCKS = 2;

// What all stages of a run share.
struct Run {
    c64* numbers;
    u64 slots, columns;
    // Blocks for each column, and the partial sums of each block.
    u64 blocks, sums;
    // The largest u64 over `blocks`. What follows from a division would be kept in registers, and spill.
    u64 reciprocal;
    double* partials;
    // For each league, the blocks that have arrived. Zero between launches.
    u32* arrivals;

    League league() const {
        const u32 index = __umul64hi(blockIdx.x + 1, reciprocal);
        return {index, blockIdx.x - index * u32(blocks), u32(blocks), numbers + index * slots, partials + index * sums * blocks};
    }
};

inline bool is_halted(const c64* numbers) { return numbers[0].re != 0; }

// The last block to arrive adds up the sums and runs the statements. By then every block has read the numbers.
template <class Stage> void run_stage(const Run& run, const Stage& stage) {
    const League league = run.league();
    if (is_halted(league.numbers)) return;
    stage.pass(league);
    if constexpr (Stage::HAS_SUMS || Stage::HAS_STATEMENTS) {
        __shared__ bool is_last;
        __syncthreads();  // the block is done with the numbers, and has written its partial sums
        if (threadIdx.x == 0) {
            __threadfence();  // those sums are visible before the arrival is
            is_last = atomicInc(run.arrivals + league.column, league.blocks - 1) == league.blocks - 1;
            __threadfence();  // and the others' sums are read after their arrivals
        }
        __syncthreads();  // is_last is written
        if (!is_last) return;
        stage.finish(league);
        __syncthreads();  // the totals are in the numbers
        if (threadIdx.x == 0) stage.then(league.numbers);
    }
}

// A league that stays on the device for many stages. Each block keeps its own copy of the numbers and
// repeats the work on them, so a stage needs only one barrier.
struct Resident {
    League league;
    u32* arrivals;
    u32 expected;
    // Partial sums alternate between two places: a fast block writes the next while a slow one still reads.
    double* other_partials;

    void barrier() {
        __syncthreads();  // the block has written its rows and sums
        if (league.blocks == 1) return;
        expected += league.blocks;
        if (threadIdx.x == 0) {
            asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
            u32 arrived;
            do {
                asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(arrived) : "l"(arrivals) : "memory");
            } while (int(arrived - expected) < 0);
        }
        __syncthreads();  // every block has, so all rows and sums can be read
    }

    template <class Stage> __forceinline__ void run(const Stage& stage) {
        stage.pass(league);
        barrier();
        if constexpr (Stage::HAS_SUMS) {
            stage.finish(league);
            double* const used = league.partials;
            league.partials = other_partials, other_partials = used;
            __syncthreads();  // the totals are in the numbers
        }
        if constexpr (Stage::HAS_STATEMENTS) {
            if (threadIdx.x == 0) stage.then(league.numbers);
            __syncthreads();  // the numbers are final
        }
    }
};

// Which stages a resident grid runs, and how often.
struct Schedule {
    u64 first, end, repeats;
};

// Calls step(resident, stage) until the league's column halts.
template <class Step> __forceinline__ void run_schedule(Resident& resident, const Schedule& schedule, Step step) {
    const c64* const numbers = resident.league.numbers;
    for (u64 repeat = 0; repeat < schedule.repeats && !is_halted(numbers); ++repeat) {
        for (int stage = schedule.first; stage < schedule.end && !is_halted(numbers); ++stage) step(resident, stage);
    }
}

// Each league takes columns in turn.
template <int SLOTS, class Step> __forceinline__ void run_resident(const Run& run, const Schedule& schedule, Step step) {
    __shared__ c64 numbers[SLOTS];
    const League home = run.league();
    Resident resident{home, run.arrivals + home.column, 0, home.partials + run.sums / 2 * run.blocks};
    resident.league.numbers = numbers;
    for (u64 column = home.column; column < run.columns; column += gridDim.x / home.blocks) {
        c64* const stored = run.numbers + column * SLOTS;
        for (int slot = threadIdx.x; slot < SLOTS; slot += BLOCK) numbers[slot] = stored[slot];
        resident.league.column = column;
        __syncthreads();  // the numbers are loaded
        if (is_halted(numbers)) {
            __syncthreads();  // all have seen that, before the next column's are loaded
            continue;
        }
        run_schedule(resident, schedule, step);
        // Each stage had a barrier, so all blocks have loaded these numbers.
        if (home.block == 0) {
            for (int slot = threadIdx.x; slot < SLOTS; slot += BLOCK) stored[slot] = numbers[slot];
        }
        __syncthreads();  // they are stored, before the next column's are loaded
    }
}
