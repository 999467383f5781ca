//! The table of coefficients.

use super::{Grid, count, number};
use crate::Fit;
use crate::wording::shorten;

/// The coefficients of fits to one model side by side, and the first fit's per standard deviation of each column.
///
/// With more than `rows` columns, it shows the largest of those that are not zero.
pub(crate) fn coefficients(fits: &[(&str, &Fit)], rows: usize) -> String {
    let (label, first) = fits[0];
    let per_deviation = |column: usize| first.coef[column] * first.deviations[column];
    let mut columns: Vec<usize> = (0..first.coef.len()).collect();
    let mut notes = Vec::new();
    if columns.len() > rows {
        columns.retain(|&column| fits.iter().any(|(_, fit)| fit.coef[column] != 0.0));
        let (zero, smaller) = (first.coef.len() - columns.len(), columns.len().saturating_sub(rows));
        columns.sort_by(|&a, &b| per_deviation(b).abs().total_cmp(&per_deviation(a).abs()));
        columns.truncate(rows);
        notes.extend((smaller > 0).then(|| count(smaller, "smaller coefficient")));
        notes.extend((zero > 0).then(|| format!("{} at zero", count(zero, "coefficient"))));
    }

    let scaled = if fits.len() == 1 { "per sd".into() } else { format!("{label} per sd") };
    let header = [""].into_iter().chain(fits.iter().map(|(label, _)| *label)).chain([scaled.as_str()]);
    let mut grid = Grid::new(&format!("l{}", "r".repeat(fits.len() + 1)), header);
    if first.has_intercept {
        grid.push(["Intercept".into()].into_iter().chain(fits.iter().map(|(_, fit)| number(fit.intercept))));
    }
    for column in columns {
        let values = fits.iter().map(|(_, fit)| fit.coef[column]).chain([per_deviation(column)]);
        grid.push([shorten(&first.names.get(column))].into_iter().chain(values.map(number)));
    }
    if notes.is_empty() {
        return grid.to_string();
    }
    format!("{grid}\nLargest per sd first. Not shown: {}.", notes.join(" and "))
}
