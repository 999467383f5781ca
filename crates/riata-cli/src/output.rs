//! The files that verbs write.

use std::path::{Path, PathBuf};

use clap::Args;
use riata::{Error, OutputFile, Result, printable};
use same_file::Handle;

use crate::arguments::ModelArguments;

/// Where a result is to be saved.
#[derive(Args)]
pub struct SaveArguments {
    /// Save the model, for `riata predict` and Python's riata.load
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    save: Option<PathBuf>,
}

impl SaveArguments {
    /// The file, if there is one, and it can be written.
    pub fn checked(self, model: &ModelArguments) -> Result<Option<PathBuf>> {
        self.save.map(|path| check_writable("--save", &path, model).map(|()| path)).transpose()
    }
}

/// Refuses the file of an `option` now, and not after a long fit, if it cannot be written or is the model's input.
pub fn check_writable(option: &str, path: &Path, model: &ModelArguments) -> Result<()> {
    if path == Path::new("-") {
        return Err(Error::Model(format!("{option} needs the name of a file, as standard output has the summary")));
    }
    refuse_input(path, model.file())?;
    // A pipe would take the trial for the whole file.
    if !path.exists() || path.is_file() || path.is_dir() {
        OutputFile::create(path)?;
    }
    Ok(())
}

/// Refuses to write to the file that is read, under any of its names. An `input` of `-` is standard input.
pub fn refuse_input(output: &Path, input: &Path) -> Result<()> {
    let of_file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let read = if input == Path::new("-") { Handle::stdin().ok() } else { of_file(input) };
    if read.is_some() && read == of_file(output) {
        let name = printable(&output.to_string_lossy());
        return Err(Error::Data(format!(
            "`{name}` is an input of this command, and would be lost; write to another file"
        )));
    }
    Ok(())
}
