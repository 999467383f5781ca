//! What every result says about its model.

use riata_core::Family;
use serde::{Deserialize, Serialize};

use super::{Field, count, number, paragraph, some_of};
use crate::Origin;
use crate::wording::{printable, quote, shorten};

const NAMED_COLUMNS: usize = 5;

/// A model, without its data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub origin: Origin,
    pub family: Family,
    pub rows: f64,
    pub columns: usize,
}

impl Subject {
    pub fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        origin_fields(&self.origin, self.family)
    }

    /// The lines that open a summary: what was fitted, to what, and which rows were left out.
    pub fn heading(&self, title: &str) -> String {
        let family = self.family;
        let mut likelihood = format!(", {} family", family.name());
        likelihood.extend((family != Family::Gaussian).then(|| format!(", {} link", family.link_name())));
        likelihood.extend(family.theta().map(|theta| format!(", theta {}", number(theta))));
        likelihood.extend(self.origin.event().map(|event| format!(", event {}", quote(event))));
        self.heading_with(title, &likelihood)
    }

    /// The same for a question in which the response plays no part.
    pub fn heading_of_columns(&self, title: &str) -> String {
        self.heading_with(title, "")
    }

    fn heading_with(&self, title: &str, likelihood: &str) -> String {
        let size = format!("{}, {}{likelihood}", count(self.rows as usize, "row"), count(self.columns, "column"));
        let mut lines = vec![title.to_owned()];
        lines.push(match self.origin.formula() {
            Some(formula) => format!("{}: {size}", clipped(formula)),
            None => size,
        });
        let dropped = self.origin.dropped_rows();
        if dropped.rows > 0 {
            let columns = dropped.by_column.iter().map(|(name, rows)| format!("{}: {rows}", shorten(name)));
            let (rows, columns) = (count(dropped.rows, "row"), some_of(columns, NAMED_COLUMNS));
            lines.push(format!("Left out {rows} with missing values ({columns})"));
        }
        if dropped.zero_weight > 0 {
            lines.push(format!("Left out {} of weight zero", count(dropped.zero_weight, "row")));
        }
        lines.extend(self.origin.caution().map(|caution| paragraph(&format!("Warning: {caution}."))));
        lines.join("\n")
    }
}

/// The fields that every result starts with.
pub(crate) fn origin_fields(origin: &Origin, family: Family) -> Vec<(&'static str, Field<'_>)> {
    let dropped = origin.dropped_rows().by_column.iter().map(|(name, rows)| (name.as_str(), Field::Count(*rows)));
    vec![
        ("formula", origin.formula().map_or(Field::Absent, Field::Text)),
        ("family", Field::Text(family.name())),
        ("link", Field::Text(family.link_name())),
        ("event", origin.event().map_or(Field::Absent, Field::Text)),
        ("dropped_rows", Field::Map(dropped.collect())),
    ]
}

/// A formula on one line, as one written by a program may name thousands of columns.
pub(crate) fn clipped(formula: &str) -> String {
    const LONGEST: usize = 200;
    let formula = formula.split_whitespace().collect::<Vec<_>>().join(" ");
    formula.char_indices().nth(LONGEST).map_or_else(|| printable(&formula), |(end, _)| printable(&formula[..end]) + "…")
}
