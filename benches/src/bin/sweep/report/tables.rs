//! The tables with a row for each matrix. A ratio is the peer's time over Wollemi's.

use super::cell::{Cell, both_times, digits, render};
use super::compare::{Case, Group, Side, Timed, geometric_mean, speedup};
use super::markdown;

/// The machines, and the measurements that other processes disturbed.
pub fn hardware(groups: &[Group]) -> String {
    let mut rows = vec![["executor", "hardware", "copy, GB/s"].map(str::to_owned).to_vec()];
    rows.extend(groups.iter().map(|Group { machine, .. }| {
        vec![machine.executor.clone(), machine.hardware.clone(), format!("{:.0}", machine.copy_gb_per_second)]
    }));
    rows.dedup_by(|a, b| a[..2] == b[..2]);
    let cases = groups.iter().flat_map(|group| &group.cases);
    let disturbed = cases.filter(|case| case.measurements.iter().any(|it| it.disturbance().is_some()));
    let names: Vec<_> = disturbed.map(|case| markdown::escape(&case.matrix.name)).collect();
    let mut text = markdown::table(&rows);
    if !names.is_empty() {
        text += &format!("\nUnreliable, as other processes ran beside a peer: {}.\n", names.join(", "));
    }
    text
}

pub fn solves(group: &Group) -> Option<String> {
    let headings = ["best peer", "default", "ratio", "full precision", "ratio"];
    table(group, &format!("{} in ms (iterations)", group.solve_measure()), headings, |case| {
        let describe = |Timed { program, solve, seconds }, side| {
            let time = match group.compares_repeats() {
                true => digits(seconds * 1e3),
                false => both_times(solve),
            };
            let who = if side == Side::Peers { program } else { &solve.method };
            format!("{who} {time} ({})", solve.iterations)
        };
        three_sides(
            |side| group.solve(case, side),
            |timed, side| match timed {
                Some(timed) => Some(describe(timed, side)),
                None => case.has_tried(side).then(|| "not converged".to_owned()),
            },
        )
    })
}

pub fn gmres(group: &Group) -> Option<String> {
    let headings = ["peer", "default", "ratio", "full precision", "ratio"];
    table(group, "an iteration of GMRES(30) in µs", headings, |case| {
        three_sides(
            |side| case.gmres(side),
            |timed, side| {
                let Timed { program, seconds, .. } = timed?;
                let time = digits(seconds * 1e6);
                Some(if side == Side::Peers { format!("{program} {time}") } else { time })
            },
        )
    })
}

pub fn products(group: &Group) -> Option<String> {
    let headings = ["best peer", "packed", "ratio", "CSR", "COO", "complex CSR", "complex COO"];
    table(group, "a product in µs, and CSR and COO against a peer's same format", headings, |case| {
        let ratio = |ours, theirs, complex| {
            let times = case.peer_product(theirs, complex).zip(case.our_product(ours, complex));
            Cell::ratio(times.map(|((_, peer), ours)| peer.seconds / ours.seconds))
        };
        let same = |format, complex| ratio(format, Some(format), complex);
        let best = case.peer_product(None, false);
        [
            Cell::text(best.map(|(peer, it)| format!("{peer} {} {}", it.format, digits(it.seconds * 1e6)))),
            Cell::text(case.our_product("packed", false).map(|packed| digits(packed.seconds * 1e6))),
            ratio("packed", None, false),
            same("csr", false),
            same("coo", false),
            same("csr", true),
            same("coo", true),
        ]
    })
}

pub fn packing(group: &Group) -> Option<String> {
    table(group, "packing", ["storage", "ms", "in CSR products", "in packed products"], |case| {
        let packed = case.our_product("packed", false);
        let seconds = packed.and_then(|packed| packed.pack_seconds);
        let in_products = |format| Some(digits(seconds? / case.our_product(format, false)?.seconds));
        let storage = packed.map(|packed| packed.detail.clone());
        [storage, seconds.map(|seconds| digits(seconds * 1e3)), in_products("csr"), in_products("packed")]
            .map(Cell::text)
    })
}

/// The peer's time, then ours and its ratio for each precision.
fn three_sides<'a>(
    time: impl Fn(Side) -> Option<Timed<'a>>,
    describe: impl Fn(Option<Timed<'a>>, Side) -> Option<String>,
) -> [Cell; 5] {
    let text = |side| Cell::text(describe(time(side), side));
    let ratio = |side| Cell::ratio(speedup(time(Side::Peers), time(side)));
    [text(Side::Peers), text(Side::Default), ratio(Side::Default), text(Side::Full), ratio(Side::Full)]
}

/// The meshes, their means, and then the other matrices. Empty rows and columns are left out.
fn table<const N: usize>(
    group: &Group,
    caption: &str,
    headings: [&str; N],
    cells: impl Fn(&Case) -> [Cell; N],
) -> Option<String> {
    let rows_of = |cases: &[Case]| -> Vec<_> {
        let rows = cases.iter().map(|case| (case.matrix.name.clone(), cells(case)));
        rows.filter(|(_, cells)| cells.iter().any(Cell::is_filled)).collect()
    };
    let (meshes, others) = group.meshes_and_others();
    let mut rows = rows_of(meshes);
    let means = std::array::from_fn(|column| {
        Cell::ratio(geometric_mean(rows.iter().map(|(_, cells)| cells[column].as_ratio())))
    });
    if rows.len() > 1 && means.iter().any(Cell::is_filled) {
        rows.push((format!("geometric mean of these {}", rows.len()), means));
    }
    rows.extend(rows_of(others));

    let rows = rows.into_iter().map(|(name, cells)| (name, cells.to_vec())).collect();
    render(&group.title(), caption, &[&["matrix"], &headings[..]].concat(), rows)
}
