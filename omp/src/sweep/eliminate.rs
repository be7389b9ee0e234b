//! Incomplete elimination, with each row spread out in a dense array.

use std::sync::{Mutex, PoisonError};

use wollemi_core::Result;
use wollemi_core::buffer::zeroed_vec;
use wollemi_core::scalar::Scalar;

use super::links::Links;
use super::relay::Results;
use super::schedule::Schedule;

/// A row that is this many times longer than the one that it changes is searched, not read.
const WORTH_A_SEARCH: usize = 16;

pub struct Elimination<'a, T> {
    pub links: Links<'a>,
    pub values: &'a [T],
    pub diagonal: &'a [T],
    pub factors: Results<'a, T>,
    pub inverses: Results<'a, T>,
}

impl<T: Scalar> Elimination<'_, T> {
    /// The schedule must be that of the links, which are a lower triangle's in a pattern of this band.
    pub fn run(&self, schedule: &Schedule, band: [usize; 2]) -> Result<()> {
        let size = (band[0] + band[1] + 1).min(self.links.rows()).next_power_of_two();
        let rings = (0..schedule.seats()).map(|_| zeroed_vec(size).map(Mutex::new));
        let rings = rings.collect::<Result<Vec<_>>>()?;
        schedule.run(&|seat, task| {
            let mut ring = rings[seat].lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: a row is its task's alone, and those that it waits for are finished.
            schedule.rows(task).iter().for_each(|&row| unsafe { self.row(row as usize, &mut ring) });
        });
        Ok(())
    }

    /// Column j lies in the ring at j modulo its size, a power of two that spans the band. Terms that are to
    /// be dropped land there too, which saves a test, and are never read.
    ///
    /// # Safety
    /// The rows that this one waits for must be finished, and nobody else may reach it.
    #[inline(always)]
    unsafe fn row(&self, i: usize, ring: &mut [T]) {
        let Links { offsets, all_columns, lengths, .. } = self.links;
        let (own, mask) = (offsets[i]..offsets[i + 1], ring.len() - 1);
        let (columns, ring) = (&all_columns[own.clone()], &mut ring[..=mask]);
        columns
            .iter()
            .zip(&self.values[own.clone()])
            .for_each(|(&j, &value)| ring[j as usize & mask] = value);
        ring[i & mask] = self.diagonal[i];
        for (done, &k) in (1..).zip(&columns[..lengths[i] as usize]) {
            let k = k as usize;
            let start = offsets[k] + lengths[k] as usize;
            let upper = start + usize::from(all_columns.get(start) == Some(&(k as u32)))..offsets[k + 1];
            let upper = upper.start.min(upper.end)..upper.end;
            // SAFETY: row k is finished.
            let (inverse, values) = unsafe { (self.inverses.get(k), self.factors.slice(upper.clone())) };
            let (multiplier, others, rest) =
                (ring[k & mask] * inverse, &all_columns[upper], &columns[done..]);
            let mut subtract = |j: u32, value: T| ring[j as usize & mask] -= multiplier * value;
            if others.len() <= WORTH_A_SEARCH * (rest.len() + 1) {
                others.iter().zip(values).for_each(|(&j, &value)| subtract(j, value));
            } else {
                for j in rest.iter().copied().filter(|&j| j as usize != i).chain([i as u32]) {
                    others.binary_search(&j).into_iter().for_each(|place| subtract(j, values[place]));
                }
            }
        }
        // SAFETY: these are the row's own.
        unsafe {
            own.zip(columns).for_each(|(entry, &j)| self.factors.set(entry, ring[j as usize & mask]));
            self.inverses.set(i, T::one().quotient(ring[i & mask]));
        }
    }
}
