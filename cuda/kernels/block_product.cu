// The product with the stored inverses of blocks. Anyone may launch it, so it trusts no size and no index.
#include "blocks.cuh"

struct BlockProduct {
    static constexpr u32 MAX_BLOCK = 32;

    // Searches outwards from where the block would be if all had one size.
    static u64 block_of(u64 row, u64 rows, In<u32> starts) {
        const u64 blocks = starts.rows - 1;
        u64 low = min(u64((row + 0.5) * blocks / rows), blocks - 1), high = low + 1;
        for (u64 step = 1; low > 0 && starts[low] > row; step *= 2) high = low, low -= min(step, low);
        for (u64 step = 1; high < blocks && starts[high] <= row; step *= 2) low = high, high = min(high + step, blocks);
        return low + first_where(high - low - 1, [&](u64 k) { return starts[low + k + 1] > row; });
    }

    // Row i of a block times its part of x. read(k) is the block's k-th real number.
    template <class X, class Read> static X multiply(const X* x, u32 i, u32 size, float step, Read read) {
        using Real = decltype(real_part(X{}));
        X sum{};
        _Pragma("unroll 4") for (u32 j = 0; j < size; ++j) {
            const u32 k = Traits<X>::PARTS * (i + j * size);
            if constexpr (Traits<X>::PARTS == 1) sum = sum + X(read(k)) * load_constant(x + j);
            else sum = sum + X{Real(read(k)), Real(read(k + 1))} * load_constant(x + j);
        }
        return Real(step) * sum;
    }

    template <class X>
    void operator()(Team team, In<X> x, Out<X> y, In<u32> starts, In<u64> places, In<u32> headers, In<u32> all_words) {
        if (!starts.has(1) || !places.has(starts.rows - 2) || !headers.has(starts.rows - 2) || !all_words.has(0)) return;
        team.for_each_item([&](u64 row) {
            if (!y.has(row)) return;
            const u64 block = block_of(row, y.rows, starts), place = places[block];
            const u32 first = starts[block], size = starts[block + 1] - first, i = row - first;
            const Encoding encoding{headers[block]};
            if (size > MAX_BLOCK || i >= size || !x.has(u64(first) + size - 1) || place > all_words.rows) return;
            if (encoding.words(Traits<X>::PARTS * size * size) > all_words.rows - place) return;
            const u32* words = all_words.at(place);
            const auto times = [&](auto read) { y[row] = multiply(x.at(first), i, size, encoding.step(), read); };
            if (encoding.is_short()) {
                times([&](u32 k) { return __ldg((const short*)words + k); });
            } else if (encoding.header == Encoding::SINGLE) {
                times([&](u32 k) { return __uint_as_float(__ldg(words + k)); });
            } else if (encoding.header == Encoding::DOUBLE) {
                times([&](u32 k) { return __hiloint2double(__ldg(words + 2 * k + 1), __ldg(words + 2 * k)); });
            }
        });
    }
};
