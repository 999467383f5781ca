//! Serialises a matrix as its number of rows and its columns, for `#[serde(with = …)]`.

use faer::Mat;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<S: Serializer>(matrix: &Mat<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    (matrix.nrows(), Vec::from_iter((0..matrix.ncols()).map(|j| matrix.col_as_slice(j)))).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mat<f64>, D::Error> {
    let (rows, columns) = <(usize, Vec<Vec<f64>>)>::deserialize(deserializer)?;
    if columns.iter().any(|column| column.len() != rows) {
        return Err(D::Error::custom("the columns of a matrix differ in length"));
    }
    Ok(Mat::from_fn(rows, columns.len(), |i, j| columns[j][i]))
}
