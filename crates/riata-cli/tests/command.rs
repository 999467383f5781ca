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
fn fit_adds_what_its_flags_ask_for() {
    // Without `b` the residuals are ±1, so σ² = 2, and `a` removes 36 of the deviance. The median of |t₂| is √(2/3).
    let line = "fit - y~a --level 0.5 --profile --likelihood-ratio-tests --influence";
    let fit = object(line, &format!("{SQUARE}3,,1,p\n"));
    assert_close(&fit["stderr"], &[0.5f64.sqrt()]);
    for table in ["table", "profile"] {
        assert_close(&fit[table]["upper"], &[10.0, 3.0].map(|estimate| estimate + 3f64.sqrt().recip()));
    }
    assert_close(&json!([fit["likelihood_ratio_tests"]["terms"]["a"]["statistic"]]), &[18.0]);
    assert_close(&json!([fit["influence"]["leverage"][3]]), &[0.5]);
    assert_eq!(fit["influence"]["leverage"][4], "nan");
    let summary = text(line, SQUARE);
    assert!(["50% from", "Profile", "Likelihood-ratio", "Cook"].iter().all(|part| summary.contains(part)), "{summary}");
    assert_close(&object("fit - y~a --robust HC0", SQUARE)["stderr"], &[0.5]);
    assert_close(
        &object("fit - y~a --family poisson --exponentiate", SQUARE)["table"]["estimate"],
        &[91f64.sqrt(), (13.0f64 / 7.0).sqrt()],
    );
}

#[test]
fn warnings_go_to_standard_error_and_are_no_failure() {
    for (line, input, cause, coef) in [
        ("fit - y~a+I(2*a)", SQUARE, "= 2·a", None),
        ("fit - y~x --family binomial", "y,x\n0,1\n0,2\n1,3\n1,4\n", "complete separation", Some("inf")),
    ] {
        let output = run(&format!("{line} --json"), input);
        let (fit, said) =
            (serde_json::from_slice::<Value>(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success() && said.contains(cause), "{output:?}");
        assert_eq!(said, format!("warning: {}\n", fit["warnings"][0].as_str().unwrap()));
        assert_eq!((&fit["stderr"][0], fit["coef"][0].as_str()), (&json!("nan"), coef));
    }
}

#[test]
fn separation_is_found_and_firth_cures_it() {
    let input = "y,x\n0,0\n0,0\n1,1\n1,1\n";
    let found = object("separation - y~x --family binomial", input);
    assert_eq!([&found["kind"], &found["infinite"]], [&json!("complete"), &json!({"Intercept": -1, "x": 1})]);
    // Firth's correction adds a half to each cell.
    assert_close(&object("fit - y~x --family binomial --firth", input)["coef"], &[25f64.ln()]);
}

#[test]
fn vif_and_prune_need_no_response() {
    // The squared correlation of `y` and `a` is 0.9.
    assert_close(&json!([object("vif - ~y+a", SQUARE)["values"]["a"]]), &[10.0]);
    assert_eq!(object("vif - ~.", SQUARE)["dependencies"], json!([["y", "a", "b"]]));
    for (options, dropped) in [("", json!(["a"])), ("--keep a", json!(["y"])), ("--threshold 11", json!([]))] {
        assert_eq!(object(&format!("prune - ~y+a {options}"), SQUARE)["dropped"], dropped);
    }
}

#[test]
fn lars_and_stability_select_in_order() {
    let lars = object("lars - y~a+b --method lar --sigma 1", SQUARE);
    assert_close(&lars["alphas"], &[3.0, 1.0, 0.0]);
    assert_close(&lars["cp"], &[38.0, 8.0, 2.0]);
    assert_eq!(lars["entered"], json!([["a"], ["b"], []]));
    let rows: String = (0..40).map(|row| format!("{},{row},{}\n", 2 * row + row % 3, row % 2)).collect();
    let found = object("stability - y~. --alphas 5 --subsamples 10 --seed 3 --threshold 1", &format!("y,a,b\n{rows}"));
    assert_close(&found["frequencies"], &[1.0, 0.0]);
    assert_eq!(found["selected"], json!(["a"]));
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
        ("fit - ~a", SQUARE, "no response"),
        ("lars - ~.", SQUARE, "no response"),
        ("fit - y~a --level 95", SQUARE, "95"),
        ("fit - y~a --alpha 1 --level 0.9", SQUARE, "would be wrong"),
        ("fit - y~a --alpha 1 --profile", SQUARE, "unpenalised"),
        ("fit - y~a --robust HC1 --profile", SQUARE, "--robust"),
        ("fit - y~a --firth", SQUARE, "binomial"),
        ("fit - y~a --family poisson --influence", SQUARE, "gaussian"),
        ("fit - y~a --family poisson", "y,a\n1,\n2,1\n-1,2\n", "line 4"),
        ("prune - ~. --keep halt", SQUARE, "did you mean `half`"),
        ("stability - y~a --subsamples 1", SQUARE, "subsamples"),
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
    for verb in ["", "fit", "path", "cv", "lars", "stability", "vif", "prune", "separation", "mode", "prior-predictive"]
    {
        assert!(text(&format!("{verb} --help"), "").contains(&format!("Examples:\n  riata {verb}")));
    }
}

#[test]
fn priors_go_as_text() {
    // Each estimate has a variance of 1, as has each prior, so the mode lies halfway between them.
    let priors = "--prior normal(0,1,per=sd) --prior I(b^1)=normal(2,1,per=unit) --intercept-prior flat --sigma 2";
    assert_close(&object(&format!("mode - y~a+I(b^1) {priors}"), SQUARE)["coef"], &[1.5, 0.5]);
    assert_eq!(text("equivalent-prior - y~a+b --alpha 0.5 --sigma 2", SQUARE), "laplace(0, 2)\n");
    assert_eq!(object("equivalent-penalty - y~a+b --prior laplace(0,2) --sigma 2", SQUARE)["alpha"], json!(0.5));
    let claims = text("prior-predictive - y~a+b --prior a=normal(0,1) --prior b=normal(0,half_normal(1))", SQUARE);
    assert!(claims.contains("one step of a changes the mean by -3.92 to 3.92"), "{claims}");
}
