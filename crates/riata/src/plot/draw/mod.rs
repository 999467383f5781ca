//! Axes, labels and marks, with nothing of statistics in them.

mod axis;
mod figure;
mod panel;
mod text;

pub(crate) use self::axis::Axis;
pub(crate) use self::figure::{Figure, Key, RowLabel};
pub(crate) use self::panel::{Panel, Pen};
pub(crate) use self::text::brief;

// Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. Their yellow is too pale.
pub(crate) const BLUE: &str = "#0072b2";
pub(crate) const RED: &str = "#d55e00";
pub(crate) const COLOURS: [&str; 7] = [BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK];

pub(crate) const INK: &str = "#1a1a1a";
pub(crate) const MUTED: &str = "#595959";
pub(crate) const GREY: &str = "#b3b3b3";
pub(crate) const FAINT: &str = "#e8e8e8";
