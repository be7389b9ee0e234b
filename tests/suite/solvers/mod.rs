//! The methods and their driver. A test that loops over every method takes in a new one by itself.

pub mod batches;
pub mod columns;
pub mod convergence;
pub mod failures;
pub mod family;
pub mod idr;
pub mod least_squares;
pub mod mixed;
pub mod null_spaces;
pub mod packed;
pub mod repeatability;
pub mod scaling;
pub mod shifts;
pub mod stopping;
pub mod wide;
