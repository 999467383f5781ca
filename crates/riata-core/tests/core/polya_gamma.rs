//! Pólya-Gamma draws against their Laplace transform.

use riata_core::polya_gamma;

fn log_cosh(x: f64) -> f64 {
    x.abs() + (-2.0 * x.abs()).exp().ln_1p() - 2f64.ln()
}

fn mean_of(b: f64, c: f64) -> f64 {
    if c == 0.0 { b / 4.0 } else { b * ((c / 2.0).tanh() / c) / 2.0 }
}

fn assert_mean(values: impl Iterator<Item = f64>, exact: f64, what: &str) {
    let [count, sum, squares] =
        values.map(|x| x - exact).fold([0.0; 3], |[count, sum, squares], x| [count + 1.0, sum + x, squares + x * x]);
    let z = sum / (squares - sum * sum / count).sqrt();
    assert!(z.abs() < 4.5, "{what} is {z} standard errors off");
}

#[test]
fn draws_have_the_laplace_transform() {
    let count = std::env::var("RIATA_CASES").map_or(40_000, |cases| cases.parse().unwrap());
    let mut seed = 0;
    for b in [0.01, 0.7, 1.0, 2.7, 14.0, 64.5, 300.0, 1e4] {
        for c in [0.0, 1.5, -5.6, 12.0, 800.0] {
            seed += 1;
            let (draws, mean) = (polya_gamma(vec![b], vec![c; count], seed, None).unwrap(), mean_of(b, c));
            assert_mean(draws.iter().copied(), mean, &format!("the mean of PG({b}, {c})"));
            // The last argument is on the scale of the spread, where a narrow distribution shows its shape.
            for t in [0.3, 4.0, (b * c.abs().max(2.0)).sqrt()].map(|multiple| multiple / mean) {
                let exact = (b * (log_cosh(c / 2.0) - log_cosh((c * c / 4.0 + t / 2.0).sqrt())) + t * mean).exp();
                assert_mean(draws.iter().map(|x| (t * (mean - x)).exp()), exact, &format!("PG({b}, {c}) at {t}"));
            }
        }
    }
}

#[test]
fn extreme_parameters_give_finite_draws() {
    for b in [5e-324, 1e-200, 1.0, 63.5, 1e20, 1e34, f64::MAX] {
        for c in [0.0, 1e-300, 50.0, 1e150, f64::MAX] {
            for draw in polya_gamma(vec![b; 50], vec![c], 0, None).unwrap() {
                assert!(draw >= 0.0 && draw.is_finite(), "PG({b}, {c}) gave {draw}");
                assert!(b < 1e20 || c > 1e300 || (draw / mean_of(b, c) - 1.0).abs() < 1e-8, "PG({b}, {c}) gave {draw}");
            }
        }
    }
}

#[test]
fn bad_parameters_are_named() {
    let message = |b: &[f64], c: &[f64]| polya_gamma(b.to_vec(), c.to_vec(), 0, None).unwrap_err().to_string();
    assert!(message(&[1.0, 0.0], &[1.0]).contains("`b` is 0 at position 1"));
    assert!(message(&[1.0], &[f64::NAN]).contains("`c` is NaN;"));
    assert!(message(&[1.0, 2.0], &[1.0; 3]).contains("`b` has 2 values and `c` has 3"));
}
