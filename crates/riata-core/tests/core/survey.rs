//! A small weighted data set, made by formulas so that R can make it too:
//!
//! ```r
//! i <- 0:23
//! d <- data.frame(a = (i*7) %% 11, g = factor((i*i + i %/% 5) %% 3), w = 1 + (i %% 4)/2, o = (i %% 5)/4)
//! d$b <- (i*i) %% 13 / 2 + d$a
//! d$c <- d$a + d$b + (i*5) %% 7 / 4
//! d$y <- 2 + d$a - d$b/2 + as.integer(d$g) + (i^3 %% 17 - 8) * (1 + d$a)/16
//! ```

use riata_core::{Design, Model, ModelSettings, Term};

pub const ROWS: usize = 24;

pub fn column(name: &str) -> Vec<f64> {
    (0..ROWS).map(|i| value(name, i)).collect()
}

fn value(name: &str, i: usize) -> f64 {
    let other = |name| value(name, i);
    match name {
        "a" => (i * 7 % 11) as f64,
        "b" => (i * i % 13) as f64 / 2.0 + other("a"),
        "c" => other("a") + other("b") + (i * 5 % 7) as f64 / 4.0,
        "g" => ((i * i + i / 5) % 3) as f64,
        "w" => 1.0 + (i % 4) as f64 / 2.0,
        "o" => (i % 5) as f64 / 4.0,
        "y" => {
            let noise = ((i.pow(3) % 17) as f64 - 8.0) * (1.0 + other("a")) / 16.0;
            3.0 + other("a") - other("b") / 2.0 + other("g") + noise
        }
        "a:b" => other("a") * other("b"),
        "g is 1" => f64::from(other("g") == 1.0),
        _ => unreachable!("no column {name}"),
    }
}

/// The term `g` is the factor in treatment coding, and `G` the factor with a column for every level.
pub fn design(terms: &[&str]) -> Design {
    let (mut design, mut all) = (Design::new(ROWS), Vec::new());
    for &name in terms {
        let start = design.columns();
        if let Some(first) = ["G", "g"].iter().position(|factor| *factor == name) {
            let names = (first..3).map(|level| format!("g[{level}]")).collect();
            let places = (0..3u32).map(|level| level.checked_sub(first as u32)).collect();
            design.push_factor(names, column("g").iter().map(|&g| g as u32).collect(), places, None).unwrap();
        } else {
            design.push_column(name.into(), column(name).into()).unwrap();
        }
        let within = (0..terms.len()).filter(|&k| terms[k] == "a:b" && ["a", "b"].contains(&name)).collect();
        all.push(Term { name: name.into(), columns: start..design.columns(), within });
    }
    design.set_terms(all);
    design
}

/// `lm(y ~ terms + offset(o), d, weights = w)`
pub fn model(terms: &[&str], intercept: bool) -> Model {
    let (weights, offset) = (Some(column("w").into()), Some(column("o").into()));
    Model::new(design(terms), column("y"), ModelSettings { intercept, weights, offset, ..Default::default() }).unwrap()
}

/// Each value is within `tolerance` of its own expected value, as a share of that.
#[track_caller]
pub fn assert_digits(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let agrees = actual == expected || (actual - expected).abs() <= tolerance * expected.abs();
        assert!(agrees && actual.is_finite() == expected.is_finite(), "at {index}: {actual} is not {expected}");
    }
}
