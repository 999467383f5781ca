//! Drives the real binary.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

/// `a` and `b` are orthogonal, with mean 0 and deviation 1, and `y = 10 + 3a − b`: the lasso soft-thresholds 3 and −1.
const SQUARE: &str = "y,a,b,half\n8,-1,-1,p\n6,-1,1,q\n14,1,-1,q\n12,1,1,p\n";

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_riata"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn feed(mut child: Child, input: &str) -> Output {
    // After bad usage, the command has left without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

/// The words of `line`, none of which has a space in it, are the arguments.
fn run(line: &str, input: &str) -> Output {
    feed(start(&line.split_whitespace().collect::<Vec<_>>()), input)
}

#[track_caller]
fn text(line: &str, input: &str) -> String {
    let output = run(line, input);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn object(line: &str, input: &str) -> Value {
    serde_json::from_str(&text(&format!("{line} --json"), input)).unwrap()
}

#[track_caller]
fn assert_close(actual: &Value, expected: &[f64]) {
    let numbers: Vec<f64> = serde_json::from_value(actual.clone()).unwrap();
    let agree = numbers.len() == expected.len() && numbers.iter().zip(expected).all(|(a, e)| (a - e).abs() < 1e-6);
    assert!(agree, "{numbers:?} ≠ {expected:?}");
}

#[test]
fn fit_solves_the_closed_forms() {
    for (options, expected) in [
        ("", [3.0, -1.0]),
        ("--alpha 0.5 --solver coordinate --threads 1", [2.5, -0.5]),
        ("--alpha 1 --l1-ratio 0", [1.5, -0.5]),
        ("--alpha 0.5 --penalty-factor 0,inf", [3.0, 0.0]),
        ("--alpha 0.5 --penalty-factor b=0", [2.5, -1.0]),
        ("--alpha 0.5 --lower -0.25 --upper a=2", [2.0, -0.25]),
        ("--alpha 0.5 --upper -2 --upper a=inf", [2.5, -2.0]),
        ("--alpha 0.5 --offset a", [1.5, -0.5]),
    ] {
        assert_close(&object(&format!("fit - y~a+b {options}"), SQUARE)["coef"], &expected);
    }
    assert_close(&object("fit - y~I(2*a) --alpha 1 --standardize false", SQUARE)["coef"], &[1.25]);
    assert_eq!(object("fit - y~half --alpha 1 --coding treatment", SQUARE)["names"], json!(["half[q]"]));
}

#[test]
fn weights_and_frequency_name_columns() {
    for role in ["weights", "frequency"] {
        let fit = object(&format!("fit - y~1 --alpha 1 --{role} n"), "y,n\n1,3\n5,1\n");
        assert_close(&json!([fit["intercept"]]), &[2.0]);
    }
}

#[test]
fn a_binomial_fit_names_its_event() {
    let line = "fit - y~1 --alpha 1 --family binomial --link cloglog --event ill";
    let fit = object(line, "y,x\nill,1\nwell,2\nwell,3\nwell,4\n");
    assert_close(&json!([fit["intercept"]]), &[(-0.75f64.ln()).ln()]);
    assert_eq!([&fit["link"], &fit["event"]], ["cloglog", "ill"]);
}

#[test]
fn path_sorts_and_solves_the_given_alphas() {
    let path = object("path - y~a+b --alphas 0.5,2", SQUARE);
    assert_close(&path["alphas"], &[2.0, 0.5]);
    assert_close(&path["coefs"][0], &[1.0, 0.0]);
    assert_close(&path["coefs"][1], &[2.5, -0.5]);
    assert!(text("path - y~a+b --rows 5", SQUARE).contains("Showing 5 of 100 alphas"));
}

#[test]
fn cv_takes_every_kind_of_folds() {
    // So strong a penalty predicts the training mean: 10 for either half, and 10 − (y − 10)/3 without one row.
    for (options, loss) in [
        ("--folds half", 10.0),
        ("--folds 2 --groups half --seed 7", 10.0),
        ("--folds half --loss mae", 3.0),
        ("--folds 4", 160.0 / 9.0),
        ("--folds loo", 160.0 / 9.0),
    ] {
        assert_close(&object(&format!("cv - y~a+b --alphas 100 {options}"), SQUARE)["mean_loss"], &[loss]);
    }
    assert_eq!(object("cv - y~a+b --folds 4 --l1-ratio 0,0.5", SQUARE)["curves"][1]["l1_ratio"], 0.5);
    assert!(text("cv - y~a+b --folds loo --l1-ratio 0", SQUARE).starts_with("Ridge, tuned by exact leave-one-out"));
}

#[test]
fn a_file_is_read_with_its_settings() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("settings.csv");
    std::fs::write(&path, b"y:caf\xe9\n1,5:1\n2,5:2\n9:-999\n3,5:3\n").unwrap();
    let settings = ["--delimiter", ":", "--decimal", "comma", "--encoding", "windows-1252", "--missing", "-999"];
    let output = feed(start(&[&["fit", path.to_str().unwrap(), "y ~ .", "--json"][..], &settings].concat()), "");
    let fit: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_close(&fit["coef"], &[1.0]);
    assert_eq!(fit["dropped_rows"], json!({"café": 1}));
}

#[test]
fn bad_usage_and_input_exit_with_2_and_name_the_cause() {
    for (line, input, cause) in [
        ("", "", "Usage"),
        ("fit - y~a --alpha many", SQUARE, "many"),
        ("fit - y~a --alpha -1", SQUARE, "-1"),
        ("fit - y~a --lower a=low", SQUARE, "`low` is not a number"),
        ("fit - y~halt", SQUARE, "did you mean `half`"),
        ("cv - y~a", SQUARE, "fewer folds"),
        ("cv - y~a --loss median", SQUARE, "mae"),
        ("fit - y~a", "", "empty"),
        ("fit - y~a", "y,a\n1,2\n2,oops\n3,5\n", "`oops` in line 3"),
        ("fit absent.csv y~a", "", "absent.csv"),
        ("fit - y~. --lower 1 --upper 0", "y,a\u{1b}b\n1,2\n2,3\n", "a\\u{1b}b"),
    ] {
        let output = run(line, input);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{line}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{line}: {output:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut child = start(&["path", "-", "y ~ a + b"]);
    drop(child.stdout.take());
    let output = feed(child, SQUARE);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn help_has_examples() {
    for verb in ["", "fit", "path", "cv"] {
        assert!(text(&format!("{verb} --help"), "").contains(&format!("Examples:\n  riata {verb}")));
    }
}
