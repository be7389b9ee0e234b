//! The scale of a matrix's columns, and a trial solve that tells whether factors can be trusted.

use faer::traits::math_utils::{abs1, from_f64, zero};

use crate::{Factors, Field, Pattern, Result};

/// Each sweep scales the rows to sums of 1, and then the columns. More do not change the pivots.
const SWEEPS: usize = 2;

/// A power of two for each column, with which the columns of a well scaled row are alike.
pub(crate) fn column_scales<T: Field>(pattern: &Pattern, values: &[T]) -> Vec<f64> {
    let mut scales = vec![1.0; pattern.rows()];
    for _ in 0..SWEEPS {
        let mut sums = vec![0.0; pattern.rows()];
        for (columns, values) in pattern.rows_with(values) {
            let sizes = || columns.iter().zip(values).map(|(&j, value)| abs1(value) * scales[j as usize]);
            let factor = 1.0 / sizes().sum::<f64>().max(f64::MIN_POSITIVE);
            columns.iter().zip(sizes()).for_each(|(&j, size)| sums[j as usize] += size * factor);
        }
        for (scale, sum) in scales.iter_mut().zip(sums) {
            let new = power_of_two_below(*scale / sum);
            *scale = if new.is_normal() { new } else { *scale };
        }
    }
    scales
}

fn power_of_two_below(size: f64) -> f64 {
    f64::from_bits(size.to_bits() & f64::INFINITY.to_bits())
}

/// The largest |b − Ax|ᵢ/(|A||x| + |b|)ᵢ after a solve for a b that is made with these scales.
/// It is infinite after a zero pivot.
pub(crate) fn backward_error<T: Field>(
    factors: &dyn Factors,
    pattern: &Pattern,
    values: &[T],
    scales: &[f64],
) -> Result<f64> {
    /// Its multiples have fractions that are spread evenly, and follow no grid.
    const GOLDEN: f64 = 0.618_033_988_749_894_9;
    let product = |(columns, values): (&[u32], &[T]), x: &[T]| {
        let terms = columns.iter().zip(values).map(|(&j, &value)| value * x[j as usize]);
        terms.fold((zero::<T>(), 0.0), |(sum, size), term| (sum + term, size + abs1(&term)))
    };
    let draw = |(j, scale): (usize, &f64)| from_f64(scale * (0.5 + (j as f64 * GOLDEN).fract()));
    let wanted: Vec<T> = scales.iter().enumerate().map(draw).collect();
    let b: Vec<T> = pattern.rows_with(values).map(|row| product(row, &wanted).0).collect();
    let mut x = b.clone();
    factors.solve(bytemuck::cast_slice_mut(&mut x), false)?;
    let errors = pattern.rows_with(values).zip(b).map(|(row, b)| {
        let (sum, size) = product(row, &x);
        abs1(&(b - sum)) / (size + abs1(&b))
    });
    Ok(errors.fold(0.0, |worst, error| if error.is_nan() { f64::INFINITY } else { error.max(worst) }))
}
