//! What users are told about separation.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Design, Family, Names};

/// Names spelled out in a warning.
const MOST_NAMED: usize = 5;

/// How many of the rows some direction separates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SeparationKind {
    /// None of them: the likelihood has a maximum.
    #[default]
    None,
    /// Some of them.
    QuasiComplete,
    /// All of them.
    Complete,
}

impl SeparationKind {
    /// The name that users read.
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::QuasiComplete => "quasi-complete",
            Self::Complete => "complete",
        }
    }
}

/// Whether the likelihood keeps rising along some direction, and which coefficients diverge if so.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Separation {
    /// None, quasi-complete or complete.
    pub kind: SeparationKind,
    /// The likelihood.
    pub family: Family,
    /// The columns.
    pub names: Names,
    /// A direction of the coefficients, in the data's units, that moves every separated row towards its outcome and
    /// leaves the other rows where they are. All zeros without separation.
    pub direction: Vec<f64>,
    /// The intercept's part of the direction.
    pub direction_intercept: f64,
    /// The coefficients that diverge, in order and with `Intercept` first: +1, −1, or 0 where either sign can occur.
    #[serde(serialize_with = "write_map", deserialize_with = "read_map")]
    pub infinite: Vec<(String, i8)>,
    /// The columns that separate on their own, as `standardize` leaves them.
    pub solitary: Vec<String>,
    /// How many rows are separated, with their repeats.
    pub separated_rows: u64,
    /// How many rows have weight, with their repeats.
    pub rows: u64,
}

impl Separation {
    /// How far the direction moves each row's predictor.
    pub(crate) fn pushes(&self, design: &Design) -> Vec<f64> {
        design.matrix.select(0..design.columns(), |_| (0.0, 1.0)).product(self.direction_intercept, &self.direction)
    }
    /// The cause and the remedies in a few sentences, if there is separation.
    pub fn warning(&self) -> Option<String> {
        if self.kind == SeparationKind::None {
            return None;
        }
        let (separated, rows) = (self.separated_rows, self.rows);
        let share = if separated == rows { format!("all {rows}") } else { format!("{separated} of {rows}") };
        let cause = if let Family::Binomial(_) = self.family { "the outcome" } else { "a count of zero" };
        let firth = if let Family::NegativeBinomial(_) = self.family { "" } else { "Firth's correction (`firth`), " };
        let limit = |(name, sign): &(String, i8)| match sign {
            0 => format!("`{name}` (either sign)"),
            _ => format!("`{name}` ({}inf)", if *sign > 0 { '+' } else { '-' }),
        };
        // Coefficients with a definite sign say most about the cause, and the intercept least.
        let mut ranked: Vec<&(String, i8)> = self.infinite.iter().collect();
        ranked.sort_by_key(|(name, sign)| (name == super::INTERCEPT, *sign == 0));
        let mut named = ranked.iter().copied().take(MOST_NAMED).map(limit).collect::<Vec<_>>().join(", ");
        if ranked.len() > MOST_NAMED {
            named += &format!(" and {} more", ranked.len() - MOST_NAMED);
        }
        Some(format!(
            "{} separation: the columns predict {cause} exactly in {share} rows, so there is no finite estimate of \
             {named}. For finite estimates use {firth}a ridge penalty (`alpha` above 0 with `l1_ratio` 0) or a proper \
             prior, or merge rare levels or drop the columns concerned",
            self.kind.name()
        ))
    }
}

fn write_map<S: Serializer>(pairs: &[(String, i8)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, sign)| (name, sign)))
}

fn read_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, i8)>, D::Error> {
    struct InOrder;
    impl<'de> Visitor<'de> for InOrder {
        type Value = Vec<(String, i8)>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a map from names to signs")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    deserializer.deserialize_map(InOrder)
}
