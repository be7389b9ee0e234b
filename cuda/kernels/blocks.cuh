// How the inverse of a block is stored, as `core/src/inverse/encoding.rs` has it.
#pragma once
#include "scalar.cuh"

struct Encoding {
    static constexpr u32 SINGLE = 0, DOUBLE = 1, SINGULAR = 2;
    static constexpr double SHORT_MAX = 32767, SINGLE_EPSILON = 1.0 / (1 << 23), SINGLE_RANGE = 1e30;

    // One of the above, or the step of 16-bit integers.
    u32 header;

    static Encoding choose(bool is_double, int size, double norm, double inverse_norm, double largest, double accuracy) {
        const double step = largest / SHORT_MAX;
        const auto serves = [&](double error) {
            return largest >= 1 / SINGLE_RANGE && largest < SINGLE_RANGE && error * norm <= accuracy;
        };
        if (!isfinite(norm * inverse_norm)) return {SINGULAR};
        if (serves(size * step)) return {__float_as_uint(float(step))};
        if (serves(SINGLE_EPSILON * inverse_norm)) return {SINGLE};
        return {is_double ? DOUBLE : isfinite(float(largest)) ? SINGLE : SINGULAR};
    }

    bool is_short() const { return header > SINGULAR; }
    float step() const { return is_short() ? __uint_as_float(header) : 1.0f; }

    u64 words(u64 parts) const {
        return is_short() ? (parts + 1) / 2 : header == SINGLE ? parts : header == DOUBLE ? 2 * parts : 0;
    }

    void write(u32* words, int part, double value) const {
        if (is_short()) {
            ((short*)words)[part] = __double2int_rn(value / step());
        } else if (header == SINGLE) {
            words[part] = __float_as_uint(float(value));
        } else if (header == DOUBLE) {
            words[2 * part] = __double2loint(value), words[2 * part + 1] = __double2hiint(value);
        }
    }
};
