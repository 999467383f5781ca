//! A saved model is refused, or answers every question with a result or an error.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use riata::{Answer, Design, NewRows, Order, PredictOptions, SUMMARY_ROWS, SavedModel, TableOptions};
use riata_fuzz::ROWS;
use serde_json::{Value, json};

fuzz_target!(|json: &[u8]| {
    let Ok(model) = SavedModel::from_json(json) else { return };
    let arrays = Design::dense(Vec::from_iter((0..14).map(f64::from)), 2, 7, Order::ColumnMajor).unwrap();
    let (both, options) = ([NewRows::Table(&ROWS), NewRows::Arrays(&arrays)], PredictOptions::default());
    for new in both {
        let _ = model.predict(new, &options);
    }
    match model {
        SavedModel::Fit(fit) => {
            show(&fit);
            fit.table(&TableOptions::default()).iter().for_each(show);
            both.into_iter().flat_map(|new| fit.confidence(new, 0.9, &options)).for_each(|ends| show(&ends));
            both.into_iter().flat_map(|new| fit.predictive(new, 0.9, None, &options)).for_each(|ends| show(&ends));
        }
        SavedModel::Posterior(posterior) => {
            show(&*posterior);
            posterior.table(0.9).iter().for_each(show);
            both.into_iter()
                .flat_map(|new| posterior.predictive(new, 0.9, None, &options))
                .for_each(|ends| show(&ends));
        }
    }
});

fn show(answer: &impl Answer) {
    answer.summary(SUMMARY_ROWS);
    answer.to_json();
}

// Changed bytes seldom leave valid JSON, so most changes are to one value.
fuzz_mutator!(|data: &mut [u8], size: usize, capacity: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let Some(mut model) = serde_json::from_slice(&data[..size]).ok().filter(|_| random.u8(..4) > 0) else {
        return fuzzer_mutate(data, size, capacity);
    };
    let mut places = Vec::new();
    list_places(&model, String::new(), &mut random, &mut places);
    let [from, to] = [(); 2].map(|()| &places[random.usize(..places.len())]);
    let other = model.pointer(from).unwrap().clone();
    change(model.pointer_mut(to).unwrap(), other, &mut random);
    let text = model.to_string();
    if text.len() > capacity {
        return fuzzer_mutate(data, size, capacity);
    }
    data[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
});

/// The JSON pointer of every field, and of one item of each list.
fn list_places(value: &Value, place: String, random: &mut fastrand::Rng, places: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(key, _)| !key.contains(['/', '~'])) {
                list_places(field, format!("{place}/{key}"), random, places);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            let at = random.usize(..items.len());
            list_places(&items[at], format!("{place}/{at}"), random, places);
        }
        _ => {}
    }
    places.push(place);
}

fn change(value: &mut Value, other: Value, random: &mut fastrand::Rng) {
    let mut one_of = |choices: Value| random.choice(choices.as_array().unwrap()).unwrap().clone();
    let kind = one_of(json!(["copy", "null", "shorter", "longer", "empty", "other", "other", "other"]));
    match (kind.as_str().unwrap(), &mut *value) {
        ("copy", _) => *value = other,
        ("null", _) => *value = Value::Null,
        ("shorter", Value::Array(items)) => drop(items.pop()),
        ("empty", Value::Array(items)) => items.clear(),
        (_, Value::Array(items)) => items.push(items.first().cloned().unwrap_or(other)),
        (_, Value::Bool(flag)) => *flag = !*flag,
        (_, Value::Number(count)) if count.is_u64() => {
            *value = one_of(json!([0, 1, 2, 3, 4, 8, 1000, 1u64 << 32, 1u64 << 62, u64::MAX]));
        }
        _ => *value = one_of(json!([0.0, 1.0, -1.0, 0.5, 1e-300, 1e15, 1e308, -1e308, "nan", "inf", "-inf", ""])),
    }
}
