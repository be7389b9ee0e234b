use serde_json::json;

use crate::folder::{Folder, assert_has};

/// With `swap.mtx`, which is [0 3; 7 0], so that `b.mtx` again gives x = (1, 2).
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("swap.mtx", "coordinate real general", "2 2 2; 1 2 3; 2 1 7");
    folder
}

#[track_caller]
fn solve(folder: &Folder, arguments: &str) -> serde_json::Value {
    let report = folder.json(&format!("solve {arguments} --rhs b.mtx -o x.mtx"), 0);
    let x = folder.values("x.mtx");
    assert!((x[0] - 1.0).norm() + (x[1] - 2.0).norm() < 1e-12, "{arguments}: {x:?}");
    report
}

#[test]
fn direct_solvers_say_where_they_factor() {
    let folder = folder();
    for name in ["lu", "cholesky", "ldl"] {
        let report = solve(&folder, &format!("a.mtx --solver {name}"));
        assert_has(&report, json!({ "solver": name, "preconditioner": name, "iterations": 1 }));
        assert_has(&report["notes"], json!({ "factored_on": "host" }));
    }
    assert_eq!(solve(&folder, "a.mtx --solver cg --precond cholesky")["notes"]["factor_entries"], 3);
    assert!(folder.run("solve a.mtx --solver lu", 0).stdout.contains("factored on host"));
    folder.refuses("solve a.mtx --solver lu --precond jacobi", &["no preconditioner"]);
    folder.refuses("solve a.mtx --solver lu --set memory=1e-9", &["a.mtx", "budget"]);
    folder.refuses("solve swap.mtx --solver cholesky", &["swap.mtx", "try lu"]);
}

#[test]
fn a_failed_factorization_has_a_status() {
    let folder = folder();
    folder.write("ones.mtx", "coordinate real symmetric", "2 2 3; 1 1 1; 2 1 1; 2 2 1");
    folder.write("row.mtx", "coordinate real general", "2 2 2; 1 1 1; 1 2 1");
    for (arguments, status) in [
        ("ones.mtx --solver lu", "singular"),
        ("ones.mtx --solver cholesky", "not-positive-definite"),
        ("row.mtx --scaling matching", "singular"),
        ("swap.mtx --precond ilut --set shifts=false", "zero-pivot"),
    ] {
        let report = folder.json(&format!("solve {arguments} -o x.mtx"), 1);
        assert_has(&report, json!({ "status": status, "iterations": 0, "relative_residual": 1.0 }));
        assert!(!folder.path("x.mtx").exists());
    }
}

#[test]
fn orderings_and_scalings_wrap_either_part() {
    let folder = folder();
    folder.write("order.mtx", "array integer general", "2 1; 1; 0");
    for wrap in ["solver", "precond"] {
        let report = solve(
            &folder,
            &format!("swap.mtx --precond jacobi --scaling matching --ordering order.mtx --wrap {wrap}"),
        );
        assert_has(&report["notes"], json!({ "scaling": "matching", "ordering": "given" }));
    }
    let entries = |flags: &str| {
        folder.json(&format!("solve gallery:poisson7:6 --solver cholesky {flags}"), 0)["notes"]["factor_entries"].as_u64()
    };
    assert!(entries("") < entries("--ordering natural"));
    folder.refuses("solve a.mtx --ordering metis", &["metis", "rcm"]);
    folder.refuses("solve a.mtx --ordering b.mtx", &["permutation"]);
    folder.refuses("solve a.mtx --ordering a.mtx", &["one column"]);
}

#[test]
fn parameters_reach_the_preconditioner() {
    let folder = folder();
    let report = |flags: &str| {
        folder.json(&format!("solve gallery:poisson7:6 --solver gmres --precond ilut {flags}"), 0)
    };
    let entries = |flags| report(flags)["notes"]["factor_entries"].as_u64();
    assert!(entries("--set restart=9 --set drop=0.1") < entries(""));
    assert_eq!(entries("--set precond.drop=0.1"), entries("--set drop=0.1"));
    assert_eq!(solve(&folder, "swap.mtx --solver gmres --precond ilut")["notes"]["shift"], 1e-3);
    let blocks =
        "a.mtx --solver gmres --precond saddle-triangular --set split=1 --set first=lu --set second=lu";
    assert_eq!(solve(&folder, blocks)["notes"]["factor_entries"], 2);
    folder.refuses("solve missing.mtx --solver gmres --precond ilut --set s=2", &["restart", "drop, fill"]);
    folder.refuses("solve missing.mtx --precond ilut --set drop=2", &["drop is 2"]);
}
