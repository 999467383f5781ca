//! Fields as JSON.

use serde::{Serialize, Serializer};

use super::Field;
use crate::wording::is_unprintable;

pub(super) fn text(field: &Field<'_>) -> String {
    let json = serde_json::to_string(field).expect("every key is a string");
    if !json.contains(is_unprintable) {
        return json;
    }
    // JSON allows some control characters in strings that a terminal would still obey.
    let escape = |c: char| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    json.chars().map(escape).collect()
}

impl Serialize for Field<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => serializer.serialize_none(),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Count(count) => count.serialize(serializer),
            Self::Number(number) if number.is_finite() => number.serialize(serializer),
            Self::Number(number) => super::number(*number).serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Numbers(numbers) => serializer.collect_seq(numbers.iter().copied().map(Field::Number)),
            Self::Signed(number) => number.serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Vector(numbers) => Field::Numbers(numbers).serialize(serializer),
            Self::Matrix(values, [rows, columns]) => {
                serializer.collect_seq((0..*rows).map(|row| Field::Numbers(&values[row * columns..][..*columns])))
            }
            Self::Indices(indices) => indices.serialize(serializer),
            Self::Names(names) => names.serialize(serializer),
            Self::Coefficients(coefs) => serializer.collect_seq((1..coefs.starts.len()).map(|k| Row(coefs.row(k - 1)))),
            Self::List(values) => values.serialize(serializer),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(name, value)| (name, value))),
            Self::Answer(answer) => Field::Map(answer.attributes()).serialize(serializer),
            Self::Lazy { is_in_json: false, .. } => serializer.serialize_none(),
            Self::Lazy { compute, .. } => compute().ok().serialize(serializer),
        }
    }
}

struct Row(Vec<f64>);

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Field::Numbers(&self.0).serialize(serializer)
    }
}
