// One element from each of several columns, which a product takes as if it were a scalar.
#pragma once
#include "warp.cuh"

template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Bundle { T of[N]; };

template <class T> constexpr bool IS_BUNDLE = false;
template <class T, int N> constexpr bool IS_BUNDLE<Bundle<T, N>> = true;

template <class T, int N> Bundle<T, N> operator+(Bundle<T, N> a, Bundle<T, N> b) {
    UNROLL for (int g = 0; g < N; ++g) a.of[g] = a.of[g] + b.of[g];
    return a;
}

template <class V, class T, int N> Bundle<T, N> operator*(V a, Bundle<T, N> b) {
    UNROLL for (int g = 0; g < N; ++g) b.of[g] = a * b.of[g];
    return b;
}

// Some columns of a variable, indexed by row.
template <class T, int N> struct SomeColumns {
    T* first;
    u64 step;
    Bundle<u32, N> which;

    explicit operator bool() const { return first != nullptr; }

    T* column(int g) const { return first + which.of[g] * step; }

    Bundle<T, N> operator[](u64 row) const {
        Bundle<T, N> elements;
        UNROLL for (int g = 0; g < N; ++g) elements.of[g] = column(g)[row];
        return elements;
    }
};

// Bundles for all rows. They are cut into planes of one widest load each, in which neighbouring lanes meet in no bank.
template <class T, int N> struct Planes {
    static constexpr int WIDTH = alignof(Bundle<T, N>) / sizeof(T);
    using Part = Bundle<T, WIDTH>;
    Part* first;
    u64 rows;

    Bundle<T, N> operator[](u64 row) const {
        Bundle<T, N> bundle;
        UNROLL for (int plane = 0; plane < N / WIDTH; ++plane) {
            const Part part = first[plane * rows + row];
            UNROLL for (int g = 0; g < WIDTH; ++g) bundle.of[plane * WIDTH + g] = part.of[g];
        }
        return bundle;
    }

    void set(u64 row, Bundle<T, N> bundle) const {
        UNROLL for (int plane = 0; plane < N / WIDTH; ++plane) {
            Part part;
            UNROLL for (int g = 0; g < WIDTH; ++g) part.of[g] = bundle.of[plane * WIDTH + g];
            first[plane * rows + row] = part;
        }
    }
};

// What a T is gathered from, and what the products of long rows are read from.
template <class T> struct Sources {
    using Gathered = const T*;
    using Plain = const T*;
};

template <class T, int N> struct Sources<Bundle<T, N>> {
    using Gathered = Planes<T, N>;
    using Plain = SomeColumns<T, N>;
};
