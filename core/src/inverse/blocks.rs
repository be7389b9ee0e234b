//! The inverses of diagonal blocks on the host.

use std::ops::Range;

use super::{Encoding, Inverses, MAX_BLOCK, Part, Task, stretches, task};
use crate::algebra::Sparse;
use crate::algebra::rows::Rows;
use crate::buffer::Buffer;
use crate::dispatch;
use crate::packing::take;
use crate::scalar::{Scalar, larger};

pub fn invert<'a, T: Scalar>(
    a: Sparse<'a>,
    scales: &'a Buffer,
    accuracy: f64,
    into: &'a mut Inverses,
) -> Vec<Task<'a>> {
    let (a, scales) = (Rows::<T>::new(a), scales.host::<T::Real>());
    let (starts, squares) = (into.partition.starts.host::<u32>(), into.partition.squares.host::<usize>());
    let (mut exact, mut headers) = (into.exact.host_mut::<T::Double>(), into.headers.host_mut::<u32>());
    let (mut counts, parts) = (into.places.host_mut::<usize>(), 1 + usize::from(T::KIND.is_complex()));
    let tasks = stretches(squares).map(|blocks| {
        let mut exact = take(&mut exact, squares[blocks.end] - squares[blocks.start]);
        let results = take(&mut headers, blocks.len()).iter_mut().zip(take(&mut counts, blocks.len()));
        task(move || {
            for (block, (header, count)) in blocks.zip(results) {
                let rows = starts[block] as usize..starts[block + 1] as usize;
                let (size, entries) = (rows.len(), take(&mut exact, rows.len().pow(2)));
                gather(a, scales, rows, entries);
                let sizes = dispatch!(size, N in [2, 3, 4, 6, 8] => eliminate(entries, N), else eliminate(entries, size));
                let encoding = Encoding::choose(T::KIND, size, sizes, accuracy);
                (*header, *count) = (encoding.header(), encoding.words(parts * entries.len()));
            }
        })
    });
    tasks.collect()
}

fn gather<T: Scalar>(a: Rows<T>, scales: &[T::Real], rows: Range<usize>, entries: &mut [T::Double]) {
    entries.fill(Scalar::from_real(0.0));
    for row in rows.clone() {
        let skipped = a.columns(row).partition_point(|&column| (column as usize) < rows.start);
        let all = a.columns(row).iter().map(|&column| column as usize).zip(a.values(row)).skip(skipped);
        for (column, value) in all.take_while(|entry| entry.0 < rows.end) {
            let scaled = value.to_complex() * scales[row].modulus() * scales[column].modulus();
            entries[row - rows.start + (column - rows.start) * rows.len()] = Scalar::from_complex(scaled);
        }
    }
}

/// Gauss-Jordan elimination in place, on columns and with the largest pivot of each row. Returns the 1-norms
/// before and after, and the largest modulus after. They are not finite if the block is singular.
#[inline(always)]
fn eliminate<W: Scalar>(entries: &mut [W], size: usize) -> [f64; 3] {
    let (entries, mut pivots, mut chosen) =
        (&mut entries[..size * size], [0; MAX_BLOCK], [W::zero(); MAX_BLOCK]);
    let norm = |entries: &[W]| {
        entries
            .chunks_exact(size)
            .map(|column| column.iter().map(|entry| entry.modulus()).sum())
            .fold(0.0, larger)
    };
    let (before, chosen) = (norm(entries), &mut chosen[..size]);
    for k in 0..size {
        let modulus = |j: usize| entries[k + j * size].modulus();
        pivots[k] = (k + 1..size).fold(k, |best, j| if modulus(j) > modulus(best) { j } else { best });
        chosen.copy_from_slice(&entries[pivots[k] * size..][..size]);
        entries.copy_within(k * size..(k + 1) * size, pivots[k] * size);
        let inverse = W::one().quotient(std::mem::replace(&mut chosen[k], W::one()));
        chosen.iter_mut().for_each(|entry| *entry *= inverse);
        for column in entries.chunks_exact_mut(size) {
            let factor = std::mem::replace(&mut column[k], W::zero());
            column.iter_mut().zip(&*chosen).for_each(|(entry, &chosen)| *entry -= factor * chosen);
        }
        entries[k * size..][..size].copy_from_slice(chosen);
    }
    for k in (0..size).rev().filter(|&k| pivots[k] != k) {
        entries.chunks_exact_mut(size).for_each(|column| column.swap(k, pivots[k]));
    }
    [before, norm(entries), entries.iter().fold(0.0, |largest, entry| entry.modulus().max(largest))]
}

pub fn encode<W: Scalar>(from: &Inverses, blocks: Range<usize>, mut words: &mut [u32]) {
    let (squares, places) = (from.partition.squares.host::<usize>(), from.places.host::<usize>());
    let (exact, headers) = (from.exact.host::<W>(), from.headers.host::<u32>());
    for block in blocks {
        let parts = bytemuck::cast_slice(&exact[squares[block]..squares[block + 1]]);
        let words = take(&mut words, places[block + 1] - places[block]);
        match Encoding::of_header(headers[block]) {
            Encoding::Short(step) => round::<i16>(parts, f64::from(step).recip(), words),
            Encoding::Single => round::<f32>(parts, 1.0, words),
            Encoding::Double | Encoding::Singular => round::<[u32; 2]>(parts, 1.0, words),
        }
    }
}

fn round<P: Part>(parts: &[f64], factor: f64, words: &mut [u32]) {
    bytemuck::cast_slice_mut(words)
        .iter_mut()
        .zip(parts)
        .for_each(|(to, part)| *to = P::round(factor * part));
}
