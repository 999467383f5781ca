//! Priors by name and as text.

use riata::{Answer, Fit, Portable, Prior, PriorCall, PriorOptions, ScalePrior};

use crate::{assert_close, assert_refused, model, paints};

#[test]
fn text_reads_back_as_the_same_prior() {
    for text in [
        "flat()",
        "normal([0, 1.5], 1e-9, per=sd, per_sigma=true)",
        "student_t(3, -1, 10)",
        "normal_laplace(0, 1, 2)",
        "multivariate_normal([0, 1], [[2, 0.5], [0.5, 1]])",
        "laplace(0, half_student_t(3, 1), per=unit)",
        "horseshoe(nonzero=5, slab_df=2)",
    ] {
        let prior = text.parse::<PriorCall>().unwrap().prior("prior").unwrap();
        assert_eq!(PriorCall::from(prior).to_string(), text);
    }
    let scale = |text: &str| text.parse::<PriorCall>().unwrap().scale_prior("sigma").unwrap();
    assert_eq!(
        [scale(" 2 "), scale("HalfCauchy( 2.5 )")],
        [ScalePrior::Known(2.0), ScalePrior::HalfCauchy { scale: 2.5 }]
    );
}

#[test]
fn bad_text_says_how_to_write_it() {
    for (text, words) in [
        ("cauchi(0, 1)", "did you mean `cauchy`"),
        ("normal(0)", "write it as normal(loc, scale)"),
        ("normal(0, 1", "must end with `)`"),
        ("normal(0, wide)", "`wide` is not a number"),
        ("normal(0, 1, per=day)", "`per` is `day`"),
        ("normal(half_normal(1), 0)", "a learned scale comes last"),
        ("horseshoe(zeros=3)", "write it as horseshoe(global_scale="),
        ("2", "`prior` cannot be `2`"),
    ] {
        assert_refused(text.parse::<PriorCall>().and_then(|call| call.prior("prior")), words);
    }
}

#[test]
fn a_named_prior_applies_per_unit_and_the_mode_says_what_it_used() {
    let model = model("y ~ x + colour", &paints());
    let named = |name: &str| PriorOptions {
        named: vec![(name.into(), Prior::normal(3.0, 0.5)), ("x".into(), Prior::cauchy(2.0, 1.0))],
        intercept: Some(Prior::flat()),
        sigma: Some(ScalePrior::Known(1.0)),
        ..PriorOptions::default()
    };
    let mode = Fit::from_bytes(&model.mode(&named("colour")).unwrap().to_bytes()).unwrap();
    assert_close(&mode.coef, &[2.0, 3.0]);
    let summary = mode.summary(25);
    assert!(
        ["Posterior mode", "not convex", "normal(3, 0.5)", "Known sigma: 1"].iter().all(|part| summary.contains(part)),
        "{summary}"
    );
    assert_refused(model.mode(&named("color")), "did you mean `colour`");
    assert_refused(model.mode(&named("x")), "`x` has two priors");
}
