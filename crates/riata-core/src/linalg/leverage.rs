//! How far each row can move its own fit.

use faer::Mat;

use super::{Cholesky, Triangle, add_product, product, row_products, squared_lengths};
use crate::design::{Matrix, Moments, Part, RowWeights, Rows, Scaling, TILE_ROWS};
use crate::error::ensure;
use crate::threads::{self, Watch, pieces};
use crate::{Result, kernels};

/// The largest matrix that is factored for leverages.
const LARGEST: usize = 15_000;
/// A ridge this small, as a share of the total curvature, changes nothing but lets dependent columns be factored.
const LEAST_RIDGE: f64 = 1e-12;
/// Past this VIF, that ridge and the products' rounding would show, so the factor is taken from the rows.
const MOST_INFLATION: f64 = 1e8;
/// The least ridge for a factor from the rows.
const LEAST_ROOTED_RIDGE: f64 = 1e-25;

/// The diagonal of the hat matrix `H^½·Z·(Zᵀ·H·Z + ridge)⁻¹·Zᵀ·H^½`, where `Z` has the scaled `columns` and perhaps an
/// unpenalised intercept, and `H` is the rows' `curvature`.
pub(crate) fn leverages(
    matrix: &Matrix,
    scaling: &Scaling,
    (columns, ridge): (&[usize], &[f64]),
    intercept: bool,
    curvature: &[f64],
    watch: &Watch,
) -> Result<Vec<f64>> {
    let (rows, size, mass) = (matrix.rows(), columns.len(), kernels::sum(curvature));
    ensure!(
        rows.min(size) <= LARGEST,
        Model,
        "leverages of {rows} rows and {size} columns need a matrix over the limit of {LARGEST} a side; use k folds"
    );
    let mut centres = scaling.centres.clone();
    if intercept {
        let sums = scaling.select(matrix, columns.iter().copied()).cross(0..rows, curvature);
        columns.iter().zip(sums).for_each(|(&j, sum)| centres[j] += sum / mass / scaling.factors[j]);
    }
    let roots: Vec<f64> = curvature.iter().map(|curvature| curvature.sqrt()).collect();
    let (bare, ridged): (Vec<usize>, Vec<usize>) = (0..size).partition(|&slot| ridge[slot] == 0.0);
    let mut leverages = if size > rows && bare.len() < rows {
        let mut factors = scaling.factors.clone();
        ridged.iter().for_each(|&slot| factors[columns[slot]] /= ridge[slot].sqrt());
        let standardise = |column: usize| (centres[column], factors[column]);
        let ridged: Vec<usize> = ridged.iter().map(|&slot| columns[slot]).collect();
        let kernel = row_products(matrix, &ridged, standardise, &roots, watch)?;
        let inverse = Cholesky::new(rows, 0.5, |i, j| kernel[(i, j)] + f64::from(i == j)).inverse_lower();
        // With A = I + kernel and U the columns without a ridge, I − hat = A⁻¹ − A⁻¹·U·(Uᵀ·A⁻¹·U)⁻¹·Uᵀ·A⁻¹.
        let mut tile = Mat::zeros(rows, bare.len());
        matrix.select(bare.iter().map(|&slot| columns[slot]), standardise).write(
            Rows::Range(0, rows),
            Some(&roots),
            &mut tile,
        );
        let whitened = product(inverse.as_ref(), tile.as_ref());
        let gram = product(whitened.transpose(), whitened.as_ref());
        let mut taken = product(whitened.transpose(), inverse.as_ref());
        let entry = |i, j| gram[(i, j)] * if i == j { 1.0 + LEAST_RIDGE } else { 1.0 };
        Cholesky::new(bare.len(), f64::MIN_POSITIVE, entry).forward_many(taken.as_mut());
        (0..rows).map(|row| 1.0 - inverse.col(row).squared_norm_l2() + taken.col(row).squared_norm_l2()).collect()
    } else {
        let part = Part { rows: RowWeights::All(Some(curvature)), origin: &centres };
        let moments = Moments::of(matrix, columns, &scaling.factors, part, watch)?;
        let means: Vec<f64> = (0..size).map(|slot| moments.mean_from(slot, centres[columns[slot]])).collect();
        let ridge_at = |slot: usize| ridge[slot].max(LEAST_RIDGE * mass);
        let entry = |i, j| moments.products[(i, j)] + mass * means[i] * means[j] + f64::from(i == j) * ridge_at(j);
        let mut inverse = Cholesky::new(size, 0.1 * LEAST_RIDGE * mass, entry).inverse_lower();
        let selection = matrix.select(columns.iter().copied(), |j| (centres[j], scaling.factors[j]));
        if squared_lengths(&inverse).iter().any(|inflation| inflation * mass > MOST_INFLATION) {
            let mut triangle = Triangle::of_tiles((rows, size), watch, &|rows| {
                let mut tile = Mat::zeros(rows.len(), size);
                selection.write(Rows::Range(rows.start, rows.end), Some(&roots[rows]), &mut tile);
                Ok(tile)
            })?;
            let root = |slot: usize| ridge[slot].max(LEAST_ROOTED_RIDGE * mass).sqrt();
            triangle.absorb(Mat::from_fn(size, size, |i, j| if i == j { root(j) } else { 0.0 }));
            inverse = triangle.factor().inverse_lower();
        }
        let tiles = threads::map(rows * size, pieces(0..rows, TILE_ROWS), |rows| {
            watch.check()?;
            let [mut tile, mut whitened] = [(); 2].map(|()| Mat::zeros(rows.len(), size));
            selection.write(Rows::Range(rows.start, rows.end), Some(&roots[rows.clone()]), &mut tile);
            let mut lengths = vec![0.0; rows.len()];
            // Panels skip the inverse's zero triangle.
            for panel in pieces(0..size, 48) {
                let (left, right) = (tile.get(.., ..panel.end), inverse.get(panel.clone(), ..panel.end));
                add_product(whitened.get_mut(.., panel.clone()), 1.0, left, right.transpose());
                for k in panel {
                    lengths.iter_mut().zip(whitened.col_as_slice(k)).for_each(|(length, u)| *length += u * u);
                }
            }
            Ok(lengths)
        });
        tiles.into_iter().collect::<Result<Vec<_>>>()?.concat()
    };
    if intercept {
        kernels::add_scaled(&mut leverages, mass.recip(), curvature);
    }
    Ok(leverages)
}
