//! What a page is made of, and its HTML. The template escapes everything but riata's own pictures.

use minijinja::value::Serde;
use minijinja::{Environment, context};
use riata_core::Result;
use serde::Serialize;

use crate::{Plot, printable};

/// The widths at which each picture is drawn, for a desk and for a phone. One scaled down would be illegible.
const WIDTHS: [usize; 2] = [760, 340];

#[derive(Serialize)]
pub(super) struct Section {
    title: &'static str,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Block {
    /// Its parts are prose and code by turns.
    Text {
        parts: Vec<String>,
        style: &'static str,
    },
    Equations {
        lines: Vec<String>,
    },
    Table {
        header: Vec<String>,
        rows: Vec<Row>,
    },
    Figure {
        wide: String,
        narrow: String,
    },
}

#[derive(Serialize)]
pub(super) struct Row {
    pub name: String,
    pub cells: Vec<String>,
    pub is_marked: bool,
}

impl Section {
    pub fn new(title: &'static str, blocks: Vec<Block>) -> Self {
        Self { title, blocks }
    }
}

impl Block {
    /// A paragraph, in which backticks surround code and names.
    pub fn text(text: &str) -> Self {
        Self::styled(text, "plain")
    }

    /// Small print.
    pub fn note(text: &str) -> Self {
        Self::styled(text, "note")
    }

    pub fn warning(text: &str) -> Self {
        Self::styled(text, "warning")
    }

    fn styled(text: &str, style: &'static str) -> Self {
        Self::Text { parts: printable(text).split('`').map(String::from).collect(), style }
    }

    /// What `draw` makes at each width.
    pub fn figure(draw: impl Fn(usize) -> Result<Plot>) -> Result<Self> {
        Ok(Self::Figure { wide: draw(WIDTHS[0])?.to_string(), narrow: draw(WIDTHS[1])?.to_string() })
    }
}

/// `text` with a capital letter.
pub(super) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(super) fn render(title: &str, brief: &[Block], sections: &[Section]) -> String {
    let sections = Vec::from_iter(sections.iter().filter(|section| !section.blocks.is_empty()));
    let values =
        context!(title, brief => Serde(brief), sections => Serde(sections), version => env!("CARGO_PKG_VERSION"));
    // It is the name's ending that turns escaping on.
    Environment::new().render_named_str("page.html", include_str!("page.html"), values).expect("the template is sound")
}
