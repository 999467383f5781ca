//! Exact dependencies among columns.

use riata_core::{Dependency, Names};

use super::{Field, count, paragraph};
use crate::wording::printable;

const MOST_SHOWN: usize = 10;

/// The dependencies of a fit or a diagnosis.
#[derive(Clone, Copy)]
pub(crate) struct Dependencies<'a> {
    pub names: &'a Names,
    pub listed: &'a [Dependency],
    /// How many there are, listed or not.
    pub redundant: usize,
}

impl<'a> Dependencies<'a> {
    pub fn fields(self) -> [(&'static str, Field<'a>); 3] {
        let Self { names, listed, redundant } = self;
        let groups = move || Field::List(listed.iter().map(|each| Field::strings(each.names(names))).collect());
        [
            ("redundant", Field::Count(redundant)),
            ("dependencies", Field::lazy(groups)),
            ("equations", Field::lazy(move || Field::strings(listed.iter().map(|each| each.equation(names))))),
        ]
    }

    /// The first few equations worth reading. With too few `rows`, most are long and accidental sums.
    pub fn telling(self, rows: f64) -> impl Iterator<Item = String> {
        let is_wide = self.names.len() as f64 >= rows;
        let telling = self.listed.iter().filter(move |each| !is_wide || 2.0 * (each.terms.len() as f64) < rows);
        telling.take(MOST_SHOWN).map(move |each| each.equation(self.names))
    }

    /// The equations, followed by what they mean, if there are any. `rows` is the number of rows of data.
    pub fn section(self, rows: f64, consequence: &str) -> Option<String> {
        if self.redundant == 0 {
            return None;
        }
        let (columns, redundant) = (self.names.len(), self.redundant);
        let is_wide = columns as f64 >= rows;
        let equations: Vec<String> = self.telling(rows).map(|equation| format!("  {}", printable(&equation))).collect();
        let cause = if is_wide { format!("With only {}, ", count(rows as usize, "row")) } else { String::new() };
        let verb = if redundant == 1 { "adds" } else { "add" };
        let ending = match equations.len() {
            0 => ".",
            shown if shown < redundant => ", such as:",
            _ => ":",
        };
        let opening =
            format!("Exact collinearity. {cause}{redundant} of {columns} columns {verb} nothing to the others{ending}");
        Some([vec![opening], equations, vec![paragraph(consequence)]].concat().join("\n"))
    }
}
