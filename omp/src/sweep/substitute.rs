//! A triangle stored in the order of its schedule, and solves with it.

use std::sync::Arc;

use bytemuck::Pod;
use rayon::prelude::*;
use wollemi_core::buffer::{Buffer, MemoryMut, View, ViewMut};
use wollemi_core::executor::Allocator;
use wollemi_core::scalar::{Kind, Scalar};
use wollemi_core::sweep::{Side, Sweep, Triangle};
use wollemi_core::tape::{Call, Vector};
use wollemi_core::{Result, with_scalar};

use super::eliminate::Elimination;
use super::links::{Lengths, Links};
use super::parts;
use super::relay::Results;
use super::schedule::{Schedule, Task};
use crate::Omp;

/// A row is summed in this many chains side by side, as far as it has entries for all.
const CHAINS: usize = 4;

pub struct Pipeline {
    triangle: Triangle,
    lengths: Lengths,
    schedule: Schedule,
    /// The label and the length of each row, in the order of the schedule.
    heads: Buffer,
    /// The labels of their columns: as they are, or in 16 bits each, counted from `bias` before the row's.
    columns: Buffer,
    bias: Option<u32>,
}

/// A way to store a column's label.
trait Index: Pod + Send + Sync + Into<u32> + TryFrom<i64> {
    const IS_RELATIVE: bool = size_of::<Self>() < size_of::<u32>();
}
impl Index for u16 {}
impl Index for u32 {}

impl Pipeline {
    pub fn new(triangle: &Triangle) -> Result<Self> {
        let lengths = Links::measure(triangle)?;
        let schedule = Schedule::new(Links::new(triangle, &lengths))?;
        let bias = match (triangle.labels(), triangle.side()) {
            (Some(_), _) => 1 << 15,
            (None, Side::Lower) => u16::MAX.into(),
            (None, Side::Upper) => 0,
        };
        let heads = Omp.allocate(Kind::U32, 2 * triangle.rows())?;
        let columns = Omp.allocate(Kind::U32, lengths.entries.div_ceil(2))?;
        let mut pipeline =
            Self { triangle: triangle.clone(), lengths, schedule, heads, columns, bias: Some(bias) };
        if pipeline.list::<u16>().is_none() {
            (pipeline.columns, pipeline.bias) = (Omp.allocate(Kind::U32, pipeline.lengths.entries)?, None);
            pipeline.list::<u32>();
        }
        Ok(pipeline)
    }

    /// Writes the heads and the columns, unless a column does not fit.
    fn list<I: Index>(&mut self) -> Option<()> {
        let Self { triangle, lengths, schedule, heads, columns, bias } = self;
        let (links, labels) = (Links::new(triangle, lengths), triangle.labels().map(Buffer::host::<usize>));
        let label = |row: u32| labels.map_or(row, |labels| labels[row as usize] as u32);
        let tasks = schedule.tasks.iter();
        let heads = parts::<[u32; 2]>(cast_mut(heads), tasks.clone().map(|task| task.places.len()));
        let columns = parts::<I>(cast_mut(columns), tasks.map(|task| task.entries.len()));
        schedule.tasks.par_iter().zip(heads).zip(columns).try_for_each(|((task, heads), mut columns)| {
            for (&row, head) in schedule.rows(task).iter().zip(heads) {
                let (awaited, own) = (links.columns(row), label(row));
                let base = bias.map_or(0, |bias| i64::from(own) - i64::from(bias));
                *head = [own, awaited.len() as u32];
                for (slot, &column) in columns.split_off_mut(..awaited.len())?.iter_mut().zip(awaited) {
                    *slot = (i64::from(label(column)) - base).try_into().ok()?;
                }
            }
            Some(())
        })
    }

    fn heads(&self, task: &Task) -> &[[u32; 2]] {
        &cast(&self.heads)[task.places.clone()]
    }

    fn scale<T: Scalar, S: Scalar>(&self, values: &[T], scales: &[T], stored: &mut [S]) {
        let (links, tasks) = (Links::new(&self.triangle, &self.lengths), &self.schedule.tasks);
        let stored = parts(stored, tasks.iter().map(|task| task.entries.len()));
        tasks.par_iter().zip(stored).for_each(|(task, stored)| {
            let mut slots = stored.iter_mut();
            for (&row, &[label, _]) in self.schedule.rows(task).iter().zip(self.heads(task)) {
                let scale = scales[label as usize];
                values[links.span(row)]
                    .iter()
                    .zip(&mut slots)
                    .for_each(|(&it, slot)| *slot = (scale * it).cast());
            }
        });
    }

    /// Panics unless everything has the triangle's size.
    fn solve<T: Scalar, I: Index>(&self, stored: &[T], b: View, x: ViewMut) {
        let (shape, stride, first) = (x.shape(), x.stride(), x.bytes_of(0).start);
        assert_eq!((shape, shape.0, stored.len()), (b.shape(), self.triangle.rows(), self.lengths.entries));
        let (true, MemoryMut::Host(x), Some(_)) =
            (x.kind() == T::KIND, x.into_memory(), b.host_column::<T>(0))
        else {
            panic!("the vectors are not the host's, or of another kind");
        };
        let x = &mut x[first..][..((shape.1 - 1) * stride + shape.0) * size_of::<T>()];
        let (x, bias) = (Results::new(bytemuck::cast_slice_mut::<_, T>(x)), self.bias.unwrap_or(0));
        self.schedule.run(&|_, task| {
            let (columns, values) =
                (&cast::<I>(&self.columns)[task.entries.clone()], &stored[task.entries.clone()]);
            // The columns take turns on a task, whose part of the triangle is then in the cache.
            for column in 0..shape.1 {
                let b = b.host_column(column).unwrap_or_default();
                // SAFETY: the labels are rows of the vectors. A row is its task's alone, and those that it
                // waits for are finished.
                unsafe { substitute(self.heads(task), (columns, bias), values, b, (&x, column * stride)) }
            }
        });
    }
}

/// # Safety
/// The lengths must add up to the columns and values. Each label must be a row of b, and of x after `first`.
/// Nobody else may reach those of the heads, or write those of the columns.
unsafe fn substitute<T: Scalar, I: Index>(
    heads: &[[u32; 2]],
    (mut columns, bias): (&[I], u32),
    mut values: &[T],
    b: &[T],
    (x, first): (&Results<T>, usize),
) {
    for &[row, len] in heads {
        let base = if I::IS_RELATIVE { (first + row as usize).wrapping_sub(bias as usize) } else { first };
        let (own_columns, own_values, len) = (columns, values, len as usize);
        // SAFETY: the caller vouches for all of it.
        unsafe {
            (columns, values) = (columns.get_unchecked(len..), values.get_unchecked(len..));
            let term = |entry: usize| {
                let column: u32 = (*own_columns.get_unchecked(entry)).into();
                *own_values.get_unchecked(entry) * x.get(base.wrapping_add(column as usize))
            };
            let (mut sum, whole) = (*b.get_unchecked(row as usize), len - len % CHAINS);
            if whole > 0 {
                let mut sums: [T; CHAINS] = std::array::from_fn(term);
                for start in (CHAINS..whole).step_by(CHAINS) {
                    sums.iter_mut().enumerate().for_each(|(chain, sum)| *sum += term(start + chain));
                }
                sum -= (sums[0] + sums[2]) + (sums[1] + sums[3]);
            }
            (0..CHAINS - 1).filter(|&extra| whole + extra < len).for_each(|extra| sum -= term(whole + extra));
            x.set(first + row as usize, sum);
        }
    }
}

impl Sweep for Pipeline {
    fn entries(&self) -> usize {
        self.lengths.entries
    }

    fn fill(&self, values: &Buffer, scales: &Buffer, stored: &mut Buffer) -> Result<()> {
        self.triangle.assert_fill(self.entries(), values, scales, stored);
        with_scalar!(values.kind(), T => match stored.kind() == values.kind() {
            true => self.scale::<T, T>(values.host(), scales.host(), stored.host_mut()),
            false => self.scale::<T, <T as Scalar>::Single>(values.host(), scales.host(), stored.host_mut()),
        });
        Ok(())
    }

    fn record<'t>(self: Arc<Self>, stored: &Arc<Buffer>, b: Vector<'t>) -> Vector<'t> {
        b.tape().call(Arc::new(Solve(self, stored.clone())), b, b.rows())
    }

    fn factor(&self, a: [&Buffer; 2], factors: &mut Buffer, inverses: &mut Buffer) -> Result<()> {
        self.triangle.assert_factor(a, factors, inverses);
        let links = Links::new(&self.triangle, &self.lengths);
        with_scalar!(factors.kind(), T => {
            let (factors, inverses) = (Results::new(factors.host_mut()), Results::new(inverses.host_mut()));
            let elimination = Elimination::<T> { links, values: a[0].host(), diagonal: a[1].host(), factors, inverses };
            elimination.run(&self.schedule, self.lengths.band)
        })
    }
}

struct Solve(Arc<Pipeline>, Arc<Buffer>);

impl Call for Solve {
    fn call(&self, b: View, x: ViewMut) -> Result<()> {
        let Self(pipeline, stored) = self;
        with_scalar!(b.kind(), T => match pipeline.bias {
            Some(_) => pipeline.solve::<T, u16>(stored.host(), b, x),
            None => pipeline.solve::<T, u32>(stored.host(), b, x),
        });
        Ok(())
    }
}

fn cast<E: Pod>(words: &Buffer) -> &[E] {
    bytemuck::cast_slice(words.host::<u32>())
}

fn cast_mut<E: Pod>(words: &mut Buffer) -> &mut [E] {
    bytemuck::cast_slice_mut(words.host_mut::<u32>())
}
