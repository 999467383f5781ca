//! A prior's text is refused, or reads back from how it is shown, and a model takes or refuses it.
#![no_main]

use std::sync::LazyLock;

use riata::{Answer, Model, ModelOptions, PriorCall, PriorOptions, PriorPredictiveOptions, SUMMARY_ROWS};
use riata_fuzz::ROWS;

static MODEL: LazyLock<Model> = LazyLock::new(|| Model::new("y ~ x + z", &ROWS, &ModelOptions::default()).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(call) = text.parse::<PriorCall>() else { return };
    let (prior, sigma) = (call.prior("prior").ok(), call.scale_prior("sigma").ok());
    if prior.is_none() && sigma.is_none() {
        return;
    }
    let options = PriorOptions { prior, sigma, ..PriorOptions::default() };
    let Ok(claims) = MODEL.prior_predictive(&options, &PriorPredictiveOptions { draws: 10, ..Default::default() })
    else {
        return;
    };
    claims.summary(SUMMARY_ROWS);
    let again: PriorCall = call.to_string().parse().unwrap();
    assert_eq!((again.prior("prior").ok(), again.scale_prior("sigma").ok()), (options.prior, options.sigma));
});
