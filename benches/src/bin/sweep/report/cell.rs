//! The cells of a table, and the table that they make.

use std::iter;

use super::markdown;
use crate::record::Solve;

const MISSING: &str = "–";

#[derive(Clone)]
pub enum Cell {
    Text(String),
    Ratio(f64),
    Missing,
}

impl Cell {
    pub fn text(text: Option<String>) -> Self {
        text.map_or(Self::Missing, Self::Text)
    }

    pub fn ratio(ratio: Option<f64>) -> Self {
        ratio.map_or(Self::Missing, Self::Ratio)
    }

    pub fn as_ratio(&self) -> Option<f64> {
        if let Self::Ratio(ratio) = *self { Some(ratio) } else { None }
    }

    pub fn is_filled(&self) -> bool {
        !matches!(self, Self::Missing)
    }

    fn show(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Ratio(ratio) if *ratio < 1.0 => format!("{ratio:.2}× (slower)"),
            Self::Ratio(ratio) => format!("{ratio:.2}×"),
            Self::Missing => MISSING.to_owned(),
        }
    }
}

/// A captioned table whose rows each have a name, as does its row of headings. Empty rows and columns are
/// left out, and there is no table if all are.
pub fn render(
    title: &str,
    caption: &str,
    headings: &[&str],
    mut rows: Vec<(String, Vec<Cell>)>,
) -> Option<String> {
    rows.retain(|(_, cells)| cells.iter().any(Cell::is_filled));
    let (corner, headings) = headings.split_first()?;
    let columns: Vec<_> =
        (0..headings.len()).filter(|&column| rows.iter().any(|row| row.1[column].is_filled())).collect();
    let headings = headings.iter().map(|&heading| Cell::Text(heading.to_owned())).collect();
    let texts = iter::once(((*corner).to_owned(), headings)).chain(rows).map(|(name, cells)| {
        iter::once(name).chain(columns.iter().map(|&column| cells[column].show())).collect()
    });
    let (title, table) = (markdown::escape(title), markdown::table(&texts.collect::<Vec<_>>()));
    (!columns.is_empty()).then(|| format!("**{title}**, {caption}\n\n{table}"))
}

/// Set-up + solve in ms.
pub fn both_times(solve: &Solve) -> String {
    format!("{} + {}", digits(solve.setup_seconds * 1e3), digits(solve.solve_seconds * 1e3))
}

/// Three significant digits, or all that stand before the point.
pub fn digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
