//! The correlations of columns.

use faer::Mat;

use crate::design::{RowWeights, TILE_ROWS};
use crate::error::ensure;
use crate::{Model, Result, linalg};

impl Model {
    /// The weighted correlations of some columns, row by row. A constant column's are NaN.
    pub fn correlations(&self, columns: &[usize]) -> Result<Vec<f64>> {
        let (columns, all) = (columns.to_vec(), self.design().columns());
        ensure!(columns.iter().all(|&column| column < all), Model, "there are only {all} columns, counted from 0");
        self.answer_from_sums(columns.len().max(1), move |data, watch| {
            let (count, spread) = (columns.len(), &data.spread);
            let deviation = |column: usize| spread.variances[column].sqrt();
            let factor = |column: usize| if deviation(column) > 0.0 { deviation(column).recip() } else { 0.0 };
            let selection = data.matrix().select(columns.iter().copied(), |j| (spread.means[j], factor(j)));
            let (mut products, mut tile) = (Mat::zeros(count, count), Mat::zeros(TILE_ROWS.min(data.rows()), count));
            for (rows, weights) in RowWeights::All(data.weights()).tiles(0..data.rows()).filter(|_| count > 0) {
                watch.check()?;
                let roots = weights.map(|weights| Vec::from_iter(weights.iter().map(|weight| weight.sqrt())));
                selection.write(rows, roots.as_deref(), &mut tile);
                let tile = tile.get(..rows.len(), ..);
                linalg::add_product(products.as_mut(), 1.0, tile.transpose(), tile);
            }
            let entry = |i: usize, j: usize| products[(i, j)] / (products[(i, i)] * products[(j, j)]).sqrt();
            Ok((0..count).flat_map(|i| (0..count).map(move |j| entry(i, j).clamp(-1.0, 1.0))).collect())
        })
    }
}
