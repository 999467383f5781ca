//! Fits and posteriors in files, whose format `docs/saved-models.md` describes. The forms of their parts are in
//! [`riata_core::saved`].

mod atomic;
#[cfg(feature = "csv")]
mod inputs;

use std::io::{self, Write};
use std::path::Path;

use riata_core::saved::{Reading, Saved, Writing};
use riata_core::{Error, Result, require_memory};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serializer};
use serde_json::error::Category;

pub use self::atomic::OutputFile;
use crate::wording::{printable, shorten};
use crate::{Fit, NewRows, Origin, Posterior, PredictOptions};

const FORMAT: &str = "riata model";
/// It goes up with any change to what is written, and every earlier one must still be read.
const VERSION: u64 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What a saved file holds.
#[derive(Clone, Debug)]
pub enum SavedModel {
    /// From [`Fit::save`].
    Fit(Fit),
    /// From [`Posterior::save`].
    Posterior(Box<Posterior>),
}

/// What every version begins with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
    written_by: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "format")]
    _format: String,
    #[serde(rename = "version")]
    _version: u64,
    #[serde(rename = "written_by")]
    _written_by: String,
    fit: Option<Reading<Fit>>,
    posterior: Option<Reading<Posterior>>,
}

/// Reads what [`Fit::save`] or [`Posterior::save`] wrote, in this release or an earlier one.
///
/// ```
/// use riata::table::{Column, Table};
/// use riata::{FitOptions, Model, ModelOptions, PredictOptions};
///
/// let table = Table::new([("x", Column::numbers(vec![1.0, 2.0, 4.0])), ("y", Column::numbers(vec![3.0, 4.0, 9.0]))])?;
/// let fit = Model::new("y ~ x", &table, &ModelOptions::default())?.fit(&FitOptions::default())?;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.json");
/// fit.save(&path)?;
/// let options = PredictOptions::default();
/// assert_eq!(riata::load(&path)?.predict(&table, &options)?, fit.predict(&table, &options)?);
/// # Ok::<(), riata::Error>(())
/// ```
pub fn load(path: impl AsRef<Path>) -> Result<SavedModel> {
    let name = name_of(path.as_ref());
    // The text, and numbers that are shorter than their digits but are copied once.
    let bytes = path.as_ref().metadata().map_or(0, |metadata| metadata.len());
    require_memory(
        [(bytes / 4) as usize],
        format_args!("loading {name}"),
        "save the model with fewer `draws` or columns",
    )?;
    let json = std::fs::read(path).map_err(|cause| Error::Data(format!("cannot read {name}: {cause}")))?;
    SavedModel::parse(&json).map_err(|fault| Error::Data(format!("{name} {fault}")))
}

impl SavedModel {
    /// As [`load`], from the contents of a file.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        Self::parse(json).map_err(|fault| Error::Data(format!("this text {fault}")))
    }

    /// [`Fit::predict`] or [`Posterior::predict`].
    pub fn predict<'a>(&self, new: impl Into<NewRows<'a>>, options: &PredictOptions) -> Result<Vec<f64>> {
        match self {
            Self::Fit(fit) => fit.predict(new, options),
            Self::Posterior(posterior) => posterior.predict(new, options),
        }
    }

    fn parse(json: &[u8]) -> Result<Self, String> {
        let foreign = || "is not a saved riata model; make one with `save`, or `--save` on the command line".to_owned();
        let header: Header = serde_json::from_slice(json).map_err(|cause| {
            let is_ours = String::from_utf8_lossy(&json[..json.len().min(100)]).contains(FORMAT);
            if is_ours { damaged(&cause) } else { foreign() }
        })?;
        if header.format != FORMAT || header.version == 0 {
            return Err(foreign());
        } else if header.version > VERSION {
            return Err(format!(
                "was saved by riata {} in version {} of the format, and riata {RELEASE} reads up to version {VERSION}; \
                 upgrade riata",
                shorten(&header.written_by),
                header.version
            ));
        }
        match serde_json::from_slice(json).map_err(|cause| damaged(&cause))? {
            Contents { fit: Some(fit), posterior: None, .. } => Ok(Self::Fit(fit.0)),
            Contents { fit: None, posterior: Some(posterior), .. } => Ok(Self::Posterior(posterior.0.into())),
            _ => Err(damage("it must hold either a `fit` or a `posterior`")),
        }
    }
}

fn damaged(cause: &serde_json::Error) -> String {
    const LONGEST: usize = 400;
    match cause.classify() {
        Category::Eof => damage("it ends too soon"),
        _ => damage(&printable(&String::from_iter(cause.to_string().chars().take(LONGEST)))),
    }
}

fn damage(fault: &str) -> String {
    format!("is damaged: {fault}; restore it from a copy, or fit and save the model again")
}

impl Fit {
    /// Writes a file from which [`load`] restores this fit exactly. A file at `path` is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), "fit", self, self.origin())
    }
}

impl Posterior {
    /// As [`Fit::save`]. The file holds none of the rows, so what is loaded has no `loo` or `update`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.require_rows("check").is_ok() {
            // Writing makes this check too, but cannot tell that it was interrupted or that the rows had changed.
            self.check()?;
        }
        save(path.as_ref(), "posterior", self, self.origin())
    }
}

/// Starts a file, unless it is the one that the model's data came from.
pub(crate) fn create_sparing(origin: &Origin, path: &Path) -> Result<OutputFile> {
    if origin.was_read_from(path) {
        return Err(Error::Data(format!(
            "{} holds the model's data, which would be lost; save to another file",
            name_of(path)
        )));
    }
    OutputFile::create(path)
}

fn save(path: &Path, kind: &str, model: &impl Saved, origin: &Origin) -> Result<()> {
    let mut file = create_sparing(origin, path)?;
    write(&mut file, kind, model).map_err(|cause| atomic::unwritable(path, &cause))?;
    file.finish()
}

fn write(out: &mut impl Write, kind: &str, model: &impl Saved) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::new(&mut *out);
    let mut object = serializer.serialize_map(None)?;
    object.serialize_entry("format", FORMAT)?;
    object.serialize_entry("version", &VERSION)?;
    object.serialize_entry("written_by", RELEASE)?;
    object.serialize_entry(kind, &Writing(model))?;
    object.end()?;
    writeln!(out)
}

fn name_of(path: &Path) -> String {
    format!("`{}`", printable(&path.to_string_lossy()))
}

/// Gives types the serde form that their files have, which is how they are pickled too.
macro_rules! serde_as_saved {
    ($($type:ty),*) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Saved::write(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Saved::read(deserializer)
            }
        }
    )*};
}

serde_as_saved!(Fit, Posterior);
