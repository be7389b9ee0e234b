//! The product with a packed matrix.

use wollemi_core::packing::{Arrangement, SLICE, SLICES_PER_WINDOW, WINDOW};
use wollemi_core::scalar::Scalar;

pub fn product<T: Scalar>(arrangement: &Arrangement, values: &[T], x: &[T], long_rows: &[T]) -> Vec<T> {
    let (split, slices) = (&arrangement.packing.split, &arrangement.packing.slices);
    let rows = split.pattern.shape().0;
    let term = |a: T, column: usize| if a.is_zero() { a } else { a * x[column] };
    let mut y = if arrangement.unit_diagonal { x.to_vec() } else { vec![T::zero(); rows] };

    for diagonal in &arrangement.diagonals {
        for (row, y) in y.iter_mut().enumerate() {
            if let Some(column) = row.checked_add_signed(diagonal.offset).filter(|&column| column < x.len()) {
                let a = values[row.wrapping_add_signed(diagonal.start)];
                *y += term(if diagonal.mirrored { a.conjugate() } else { a }, column);
            }
        }
    }

    let (value_starts, index_starts) =
        (slices.value_starts.host::<usize>(), slices.index_starts.host::<usize>());
    for (position, &local) in bytemuck::cast_slice::<u32, u8>(slices.order.host()).iter().enumerate() {
        let (slice, lane, block) = (position / SLICE, position % SLICE, split.block);
        let (window, width) = (slice / SLICES_PER_WINDOW, value_starts[slice + 1] - value_starts[slice]);
        let index = |slot: usize| slices.indices.host::<u32>()[(index_starts[slice] + slot) * SLICE + lane];
        for slot in 0..width {
            let column = if index_starts[slice + 1] - index_starts[slice] < width {
                split.base(window).wrapping_add_signed(((index(slot / 2) >> (slot % 2 * 16)) as i16).into())
            } else {
                index(slot) as usize
            };
            let values =
                &values[arrangement.slices_start + (value_starts[slice] + slot) * split.slot_values()..];
            let first_row = (window * WINDOW + usize::from(local)) * block;
            for (i, row) in (first_row..rows.min(first_row + block)).enumerate() {
                (0..block).for_each(|j| y[row] += term(values[(j * block + i) * SLICE + lane], column + j));
            }
        }
    }

    for (&row, &product) in slices.long_rows.host::<u32>().iter().zip(long_rows) {
        y[row as usize] = product;
    }
    y
}
