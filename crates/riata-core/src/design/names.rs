//! The names of columns.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// One name a column. The default `x0`, `x1`, … are spelled only when asked for, as there may be millions.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Names {
    count: usize,
    given: Option<Arc<Vec<String>>>,
}

impl Names {
    /// `x0`, `x1`, …
    pub fn numbered(count: usize) -> Self {
        Self { count, given: None }
    }

    /// How many columns there are.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The name of a column.
    pub fn get(&self, column: usize) -> Cow<'_, str> {
        self.given.as_ref().map_or_else(|| format!("x{column}").into(), |given| given[column].as_str().into())
    }

    /// Every name, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        (0..self.count).map(|column| self.get(column))
    }

    /// Every name, in order.
    pub fn to_vec(&self) -> Vec<String> {
        self.iter().map(Cow::into_owned).collect()
    }

    pub(super) fn extend(&mut self, more: impl IntoIterator<Item = String>) {
        let mut given = self.given.take().unwrap_or_else(|| self.to_vec().into());
        Arc::make_mut(&mut given).extend(more);
        *self = Self { count: given.len(), given: Some(given) };
    }
}

impl From<Vec<String>> for Names {
    fn from(given: Vec<String>) -> Self {
        Self { count: given.len(), given: Some(given.into()) }
    }
}

impl Serialize for Names {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
