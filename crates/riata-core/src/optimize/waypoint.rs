//! What a screened path remembers of a solution, in four bytes for each column that was not a candidate.

use std::sync::Arc;

use super::newton::Point;

pub(super) struct Waypoint {
    /// `l1 + l2`
    pub alpha: f64,
    /// The candidates when it was solved, ascending. Every other coefficient is zero.
    pub columns: Arc<[usize]>,
    /// Over those candidates.
    pub point: Point,
    /// The gradient over all columns, times the penalty's unit. It only picks candidates and starts forecasts.
    pub rough_gradient: Vec<f32>,
}

impl Waypoint {
    /// From a point over all columns.
    pub fn whole(alpha: f64, point: &Point, unit: f64) -> Self {
        let columns: Arc<[usize]> = (0..point.coef.len()).filter(|&column| point.coef[column] != 0.0).collect();
        let rough_gradient = point.gradient.iter().map(|gradient| (gradient * unit) as f32).collect();
        Self { alpha, point: point.restricted(&columns), columns, rough_gradient }
    }

    /// The point over other ascending `columns`, and the positions among them whose gradient is rough.
    pub fn over(&self, columns: &[usize], unit: f64) -> (Point, Vec<usize>) {
        let mut known = self.columns.iter().zip(self.point.coef.iter().zip(&self.point.gradient)).peekable();
        let mut rough = Vec::new();
        let at = |(slot, &column): (usize, &usize)| {
            while known.next_if(|(other, _)| **other < column).is_some() {}
            known.next_if(|(other, _)| **other == column).map(|(_, (&b, &gradient))| (b, gradient)).unwrap_or_else(
                || {
                    rough.push(slot);
                    (0.0, f64::from(self.rough_gradient[column]) / unit)
                },
            )
        };
        let (coef, gradient) = columns.iter().enumerate().map(at).unzip();
        (Point { coef, gradient, ..self.point }, rough)
    }
}
