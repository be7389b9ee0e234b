//! LU with partial pivoting. faer factors the transpose, so the order of the rows is fixed beforehand and
//! each pivot is the largest entry of its row, once the columns are scaled.

use std::sync::{Arc, OnceLock};

use faer::dyn_stack::MemStack;
use faer::perm::PermRef;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::LuError;
use faer::sparse::linalg::lu::simplicial::{self, SimplicialLu};
use faer::sparse::linalg::lu::supernodal::{self, SupernodalLu};
use faer::traits::math_utils::{mul_real, zero};
use faer::{Conj, MatMut, Par, c64};

use crate::elimination::{Elimination, Strategy};
use crate::probe::{backward_error, column_scales};
use crate::{Factors, Failure, Field, Options, Pattern, Result, Rows, Triangles, scratch};

/// Pivots on the diagonal give the least fill if this share of the entries have a mirror image.
const SYMMETRIC: f64 = 0.5;
/// Each zero there disturbs the order, so only this share of the diagonal may be zero.
const FEW_ZEROS: f64 = 0.02;

/// What follows from the pattern. Each strategy is analysed when values first call for it.
pub struct LuAnalysis {
    pattern: Pattern,
    transpose: Pattern,
    options: Options,
    is_symmetric: bool,
    eliminations: [OnceLock<Result<Arc<Elimination>>>; 2],
}

impl LuAnalysis {
    /// Takes a pattern.
    pub fn new(pattern: Pattern, options: Options) -> Self {
        let (transpose, rows) = (pattern.transpose(), pattern.rows() as f64);
        let off_diagonal = |entries: usize| entries as f64 - rows;
        let is_symmetric =
            off_diagonal(pattern.shared_entries(&transpose)) >= SYMMETRIC * off_diagonal(pattern.len());
        Self { pattern, transpose, options, is_symmetric, eliminations: Default::default() }
    }

    /// Factors a matrix with that pattern: with pivots near the diagonal if that is possible and stable.
    pub fn factor(&self, values: &[f64]) -> Result<Box<dyn Factors>> {
        match self.options.is_complex {
            false => self.factor_in::<f64>(values),
            true => self.factor_in::<c64>(bytemuck::cast_slice(values)),
        }
    }

    fn factor_in<T: Field>(&self, values: &[T]) -> Result<Box<dyn Factors>> {
        let scales = column_scales(&self.pattern, values);
        let attempt = |strategy: Strategy, tolerance: f64| {
            let analyse =
                || Elimination::new(&self.pattern, &self.transpose, strategy, &self.options).map(Arc::new);
            let elimination = self.eliminations[strategy as usize].get_or_init(analyse).clone()?;
            let lu = Lu::new(self, elimination, values, scales.clone())?;
            let is_sound = backward_error(&lu, &self.pattern, values, &scales)? < tolerance;
            is_sound.then(|| Box::new(lu) as Box<dyn Factors>).ok_or(Failure::BadPivot)
        };
        let has_pivot = |(row, (columns, values)): (u32, (&[u32], &[T]))| {
            columns.binary_search(&row).is_ok_and(|entry| values[entry] != zero())
        };
        let zeros = (0..).zip(self.pattern.rows_with(values)).filter(|&row| !has_pivot(row)).count();
        if self.is_symmetric && zeros as f64 <= FEW_ZEROS * self.pattern.rows() as f64 {
            match attempt(Strategy::Diagonal, self.options.tolerance()) {
                Err(Failure::BadPivot) => {}
                result => return result,
            }
        }
        attempt(Strategy::Anywhere, f64::INFINITY)
    }
}

/// The factors of (A·scales)ᵀ.
struct Lu<T> {
    elimination: Arc<Elimination>,
    scales: Vec<f64>,
    /// The column of each pivot, and the inverse of that.
    pivots: [Vec<u32>; 2],
    stored: Stored<T>,
}

enum Stored<T> {
    Plain(SimplicialLu<u32, T>),
    Supernodal(SupernodalLu<u32, T>),
}

impl<T: Field> Lu<T> {
    fn new(
        LuAnalysis { pattern, transpose, .. }: &LuAnalysis,
        elimination: Arc<Elimination>,
        values: &[T],
        mut scales: Vec<f64>,
    ) -> Result<Self> {
        scales
            .iter_mut()
            .zip(elimination.weights.iter().flatten())
            .for_each(|(scale, weight)| *scale *= weight);
        let scaled =
            pattern.entries().zip(values).map(|((_, j), value)| mul_real(value, &scales[j as usize]));
        let (values, rows) = (scaled.collect::<Vec<_>>(), pattern.rows());
        let (matrix, order) = (pattern.with(&values), elimination.permutation());
        let mut pivots = [vec![0; rows], vec![0; rows]];
        let [forward, back] = &mut pivots;
        let stored = if let Some(supernodes) = &elimination.supernodes {
            let mut lu = SupernodalLu::new();
            let request =
                supernodal::factorize_supernodal_numeric_lu_scratch::<u32, T>(supernodes, Default::default());
            supernodal::factorize_supernodal_numeric_lu(
                forward,
                back,
                &mut lu,
                matrix,
                transpose.with(&pattern.transpose_values(transpose, &values)),
                order,
                supernodes,
                Par::Seq,
                MemStack::new(&mut scratch(request)?),
                Default::default(),
            )?;
            Stored::Supernodal(lu)
        } else {
            let mut lu = SimplicialLu::new();
            let mut memory =
                scratch(simplicial::factorize_simplicial_numeric_lu_scratch::<u32, T>(rows, rows))?;
            let stack = MemStack::new(&mut memory);
            simplicial::factorize_simplicial_numeric_lu(forward, back, &mut lu, matrix, order, stack)?;
            Stored::Plain(lu)
        };
        Ok(Self { elimination, scales, pivots, stored })
    }
}

impl<T: Field> Factors for Lu<T> {
    fn solve(&self, x: &mut [f64], adjoint: bool) -> Result<()> {
        let (rows, order, x) =
            (self.scales.len(), self.elimination.permutation(), bytemuck::cast_slice_mut(x));
        let pivots = PermRef::new_checked(&self.pivots[0], &self.pivots[1], rows);
        let mut memory = scratch(supernodal::solve_in_place_scratch::<u32, T>(rows, 1, Par::Seq))?;
        let (stack, par) = (MemStack::new(&mut memory), Par::Seq);
        let scale =
            |x: &mut [T]| x.iter_mut().zip(&self.scales).for_each(|(x, scale)| *x = mul_real(x, scale));
        if adjoint {
            scale(x);
            let x = MatMut::from_column_major_slice_mut(x, rows, 1);
            match &self.stored {
                Stored::Plain(lu) => lu.solve_in_place_with_conj(pivots, order, Conj::Yes, x, par, stack),
                Stored::Supernodal(lu) => {
                    lu.solve_in_place_with_conj(pivots, order, Conj::Yes, x, par, stack)
                }
            }
        } else {
            let (y, conj) = (MatMut::from_column_major_slice_mut(&mut *x, rows, 1), Conj::No);
            match &self.stored {
                Stored::Plain(lu) => {
                    lu.solve_transpose_in_place_with_conj(pivots, order, conj, y, par, stack)
                }
                Stored::Supernodal(lu) => {
                    lu.solve_transpose_in_place_with_conj(pivots, order, conj, y, par, stack)
                }
            }
            scale(x);
        }
        Ok(())
    }

    fn triangles(&self) -> Option<Triangles> {
        let Stored::Plain(lu) = &self.stored else { return None };
        // The scales are taken out again, since single precision could not hold them.
        let scale = |step: u32| self.scales[self.pivots[0][step as usize] as usize];
        Some(Triangles {
            rows: self.elimination.order.clone(),
            columns: self.pivots[0].clone(),
            lower: Some(transposed(lu.u_factor_unsorted(), |_, j| 1.0 / scale(j))),
            middle_inverse: None,
            upper: transposed(lu.l_factor_unsorted(), |i, j| scale(i) / scale(j)),
        })
    }

    fn entries(&self) -> Option<usize> {
        let Stored::Plain(lu) = &self.stored else { return None };
        let [lower, upper] = [lu.l_factor_unsorted(), lu.u_factor_unsorted()].map(|it| it.compute_nnz());
        Some(lower + upper - lu.nrows())
    }
}

/// Columns as rows, with a factor for each row and column of the result.
fn transposed<T: Field>(matrix: SparseColMatRef<'_, u32, T>, factor: impl Fn(u32, u32) -> f64) -> Rows {
    let mut rows = Rows::new();
    for i in 0..matrix.ncols() {
        let entries = matrix.row_idx_of_col_raw(i).iter().zip(matrix.val_of_col(i));
        rows.push_row(entries.map(|(&j, value)| (j, mul_real(value, &factor(i as u32, j)))));
    }
    rows
}

impl From<LuError> for Failure {
    fn from(error: LuError) -> Self {
        match error {
            LuError::SymbolicSingular { .. } => Self::BadPivot,
            LuError::Generic(error) => error.into(),
        }
    }
}
