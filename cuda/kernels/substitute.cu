// A triangular solve. Each row posts its result on a board, in the order of the sweep, where later rows watch
// for it.
#include "sweep.cuh"

struct Wipe {
    template <class T> void operator()(Team team, In<T>, Out<T> board) {
        team.for_each_item([&](u64 place) { Note<T>::blank().write(board.at(place)); });
    }
};

// The board has just been wiped, and is this launch's alone to write. Its last place counts the tickets.
struct Substitute {
    template <class T>
    void operator()(Team, In<T> b, In<T> wiped, Out<T> x, In<u32> starts, In<u32> labels, In<u64> offsets, In<u32> columns,
                    In<T> values) {
        T* const board = const_cast<T*>(wiped.data);
        Slices{starts.data, starts.rows - 1}.in_order((u32*)(board + x.rows), ~0u, [&](Seat seat) {
            const bool concludes = seat.is_taken && seat.rank == 0;
            const u64 first = seat.is_taken ? offsets[seat.place] : 0, end = seat.is_taken ? offsets[seat.place + 1] : 0;
            const u32 label = concludes ? labels[seat.place] : 0;
            const T given = concludes ? b[label] : T{};
            T sum{};
            for (u64 entry = first + seat.rank; entry < end; entry += BATCH * seat.lanes) {
                sum = sum + batch(board, columns.at(entry), values.at(entry), end - entry, seat.lanes);
            }
            const T result = given - join_lanes(sum, Sum{}, seat.lanes);
            if (concludes) Note<T>::of(result).write(board + seat.place), x[label] = result;
        });
    }

    // The sum of some terms that lie `step` apart, among `count` entries. All else is loaded before the wait.
    template <class T> static T batch(const T* board, const u32* columns, const T* values, u32 count, u32 step) {
        u32 places[BATCH];
        T factors[BATCH], sum{};
        Note<T> notes[BATCH];
        UNROLL for (int i = 0; i < BATCH; ++i) {
            const bool exists = i * step < count;
            places[i] = exists ? load_constant(columns + i * step) : 0;
            factors[i] = exists ? load_constant(values + i * step) : T{};
            notes[i] = exists ? Note<T>::blank() : Note<T>{};
        }
        for (bool waits = true; waits;) {
            UNROLL for (int i = 0; i < BATCH; ++i) if (notes[i].is_blank()) notes[i].read(board + places[i]);
            waits = false;
            UNROLL for (int i = 0; i < BATCH; ++i) waits |= notes[i].is_blank();
        }
        UNROLL for (int i = 0; i < BATCH; ++i) sum = sum + factors[i] * notes[i].value();
        return sum;
    }
};
