//! A picture that grows downwards: a title, legends, panels and notes.

use svg::node::element::{Rectangle, Text, Title};
use svg::{Document, Node};

use super::panel::tenths;
use super::text::{SIZE, fitted, legal, width, wrapped};
use super::{Axis, FAINT, GREY, INK, MUTED, Panel, Pen};
use crate::plot::Plot;
use crate::wording::shorten;

const EDGE: f64 = 10.0;
const GAP: f64 = 8.0;
/// From one line of text to the next.
const LINE: f64 = 16.0;
/// The most of a figure's width that names may take.
const NAMES_SHARE: f64 = 0.38;

/// What a legend shows beside a label.
#[derive(Clone, Copy)]
pub(crate) enum Key {
    Line(Pen),
    Dot(&'static str),
}

/// The words on either side of a row.
pub(crate) struct RowLabel {
    pub name: String,
    pub value: String,
}

pub(crate) struct Figure {
    nodes: Vec<Box<dyn Node>>,
    title: String,
    width: f64,
    /// The sides of the cell being drawn, and how far down it is filled.
    left: f64,
    right: f64,
    bottom: f64,
}

impl Figure {
    pub fn new(title: &str, width: usize) -> Self {
        let (title, width) = (legal(title), width as f64);
        let mut figure = Self { nodes: Vec::new(), title, width, left: EDGE, right: width - EDGE, bottom: EDGE };
        // Bold text of 14 pixels is about this much wider than the ordinary.
        for line in wrapped(&figure.title, figure.room() / 1.25) {
            figure.bottom += 19.0;
            let text = placed(line, [EDGE, figure.bottom - 9.0]);
            figure.add(text.set("font-size", 14).set("font-weight", "bold"));
        }
        figure.bottom += 4.0;
        figure
    }

    pub(super) fn add(&mut self, node: impl Into<Box<dyn Node>>) {
        self.nodes.push(node.into());
    }

    /// The width of the cell being drawn.
    pub fn room(&self) -> f64 {
        self.right - self.left
    }

    /// A user's name within `room` pixels, in full under the pointer.
    fn name(&mut self, name: &str, room: f64, at: [f64; 2], anchor: &str) {
        let name = legal(name);
        let shown = fitted(&name, room);
        let tip = (shown != name).then(|| Title::new(fitted(&name, 200.0 * SIZE)));
        self.add(tip.into_iter().fold(placed(shown, at).set("text-anchor", anchor), Text::add));
    }

    /// Sentences across the cell.
    pub fn note(&mut self, text: &str) {
        self.lines(text, self.left, "start");
    }

    fn lines(&mut self, text: &str, x: f64, anchor: &str) {
        for line in wrapped(&legal(text), self.room()) {
            let half = if anchor == "middle" { 0.5 * width(&line) } else { 0.0 };
            let at = [x.min(self.right - half).max(self.left + half), self.bottom + 0.5 * LINE];
            self.add(placed(line, at).set("text-anchor", anchor).set("fill", MUTED));
            self.bottom += LINE;
        }
    }

    /// A name over a panel.
    pub fn heading(&mut self, name: &str) {
        self.name(name, self.room(), [self.left, self.bottom + 0.5 * LINE], "start");
        self.bottom += LINE;
    }

    pub fn legend<S: AsRef<str>>(&mut self, entries: impl IntoIterator<Item = (Key, S)>) {
        let mut x = self.left;
        for (key, label) in entries {
            let (label, sample) = (label.as_ref(), if let Key::Line(_) = key { 22.0 } else { 8.0 });
            if x > self.left && x + sample + GAP + width(label) > self.right {
                (x, self.bottom) = (self.left, self.bottom + LINE);
            }
            let y = self.bottom + 0.5 * LINE;
            self.add(match key {
                Key::Line(pen) => pen.through([[x + 0.5 * pen.width, y], [x + sample - 0.5 * pen.width, y]]),
                Key::Dot(colour) => Pen::solid(colour, 7.0).through([[x + 4.0, y]]),
            });
            self.name(label, self.right - x - sample - GAP, [x + sample + 5.0, y], "start");
            x += sample + width(label) + 2.0 * GAP;
        }
        self.bottom += LINE + 4.0;
    }

    /// Draws `count` cells, as many abreast as can each be `least` pixels wide.
    pub fn cells(&mut self, count: usize, least: f64, mut draw: impl FnMut(&mut Self, usize)) {
        let (left, right, gap) = (self.left, self.right, 2.0 * GAP);
        let abreast = (((right - left + gap) / (least + gap)) as usize).clamp(1, count.max(1));
        let (pitch, mut top, mut lowest) = ((right - left + gap) / abreast as f64, self.bottom, self.bottom);
        for cell in 0..count {
            if cell % abreast == 0 {
                top = lowest;
            }
            self.left = left + (cell % abreast) as f64 * pitch;
            (self.right, self.bottom) = (self.left + pitch - gap, top);
            draw(self, cell);
            lowest = lowest.max(self.bottom);
        }
        (self.left, self.right, self.bottom) = (left, right, lowest);
    }

    /// A panel with both axes marked, and room on its right for `names`. An empty title takes no room.
    pub fn panel(&mut self, (x, across): (Axis, &str), (y, up): (Axis, &str), height: f64, names: &[String]) -> Panel {
        self.note(up);
        let ticks = y.ticks(height, false);
        let left = self.left + ticks.iter().map(|tick| width(&tick.1)).fold(0.0, f64::max) + GAP;
        let beside = if names.is_empty() { GAP } else { self.room_for(names.iter()) + 3.0 * GAP };
        let panel = Panel { left, top: self.bottom + GAP, width: self.right - beside - left, height, x, y };
        for (value, label) in ticks {
            panel.level(self, Pen::solid(FAINT, 1.0), value);
            let at = [left - 5.0, panel.pixel([0.0, value])[1]];
            self.add(placed(label, at).set("text-anchor", "end").set("fill", MUTED));
        }
        self.mark_across(&panel, across);
        panel
    }

    /// A panel with a row of `height` pixels for each label. Row `k` from the top is at `y = −k`.
    pub fn rows(&mut self, labels: &[RowLabel], (x, across): (Axis, &str), height: f64) -> Panel {
        let (room, count) = (self.room_for(labels.iter().map(|label| &label.name)), labels.len().max(1) as f64);
        let values = labels.iter().map(|label| width(&label.value)).fold(0.0, f64::max);
        let (left, y) = (self.left + room + GAP, Axis::between(0.5 - count, 0.5));
        let width = self.right - values - 1.5 * GAP - left;
        let panel = Panel { left, top: self.bottom + 4.0, width, height: count * height, x, y };
        for (row, RowLabel { name, value }) in labels.iter().enumerate() {
            let y = panel.top + (row as f64 + 0.5) * height;
            if row % 2 == 0 {
                self.rectangle([self.left - 3.0, y - 0.5 * height], [self.room() + 6.0, height], "#f6f6f6");
            }
            self.name(name, room, [left - GAP, y], "end");
            if !value.is_empty() {
                self.add(placed(value.clone(), [self.right, y]).set("text-anchor", "end").set("fill", MUTED));
            }
        }
        self.mark_across(&panel, across);
        panel
    }

    fn room_for<'a>(&self, names: impl Iterator<Item = &'a String>) -> f64 {
        names.map(|name| width(&legal(name))).fold(0.0, f64::max).min(NAMES_SHARE * self.room())
    }

    fn mark_across(&mut self, panel: &Panel, title: &str) {
        self.bottom = panel.top + panel.height + 4.0;
        for (value, label) in panel.x.ticks(panel.width, true) {
            let (x, half) = (panel.pixel([value, 0.0])[0], 0.5 * width(&label));
            panel.upright(self, Pen::solid(FAINT, 1.0), value);
            if x - half >= self.left - GAP && x + half <= self.right + GAP {
                self.add(placed(label, [x, self.bottom + 9.0]).set("text-anchor", "middle").set("fill", MUTED));
            }
        }
        panel.level(self, Pen::solid(GREY, 1.0), f64::NEG_INFINITY);
        self.bottom += LINE + 2.0;
        self.lines(title, panel.left + 0.5 * panel.width, "middle");
        self.bottom += GAP;
    }

    /// Names beside a panel, moved apart, each with a line to where its curve ends.
    pub fn name_ends(&mut self, panel: &Panel, ends: &[(&str, Pen, [f64; 2])]) {
        let mut ends = Vec::from_iter(ends.iter().map(|&(name, pen, point)| (name, pen, panel.pixel(point))));
        ends.sort_by(|a, b| a.2[1].total_cmp(&b.2[1]));
        let mut places = Vec::from_iter(ends.iter().map(|end| end.2[1]));
        (1..places.len()).for_each(|at| places[at] = places[at].max(places[at - 1] + LINE));
        let mut lowest = panel.top + panel.height - GAP;
        for place in places.iter_mut().rev() {
            *place = place.min(lowest);
            lowest = *place - LINE;
        }
        let side = panel.left + panel.width;
        for ((name, pen, end), y) in ends.into_iter().zip(places) {
            self.add(Pen { width: 0.8, opacity: 0.7, ..Pen::solid(pen.colour, 1.0) }.through([end, [side + 12.0, y]]));
            self.add(Pen::solid(pen.colour, 6.0).through([[side + 15.0, y]]));
            self.name(name, self.right - side - 3.0 * GAP + 0.1, [side + 3.0 * GAP - 2.0, y], "start");
        }
    }

    /// How many rows and columns a [`Figure::matrix`] has room for.
    pub fn most_in_matrix(&self) -> usize {
        (((1.0 - NAMES_SHARE) * self.room() - 4.0 * GAP) / 18.0) as usize
    }

    /// A square of cells, each with a colour and perhaps a word. Columns carry the numbers of their rows.
    pub fn matrix(&mut self, names: &[String], cell: impl Fn(usize, usize) -> (String, String)) {
        let room = self.room_for(names.iter());
        let left = self.left + room + 4.0 * GAP;
        let (side, top) = (((self.right - left) / names.len().max(1) as f64).min(44.0).floor(), self.bottom + LINE);
        let middle = |at: usize| (at as f64 + 0.5) * side;
        for (row, name) in names.iter().enumerate() {
            self.name(name, room, [self.left + room, top + middle(row)], "end");
            for at in [[left - 1.5 * GAP, top + middle(row)], [left + middle(row), top - GAP]] {
                self.add(placed((row + 1).to_string(), at).set("text-anchor", "middle").set("fill", MUTED));
            }
            for column in 0..names.len() {
                let (colour, word) = cell(row, column);
                self.rectangle([left + column as f64 * side, top + row as f64 * side], [side - 1.0; 2], &colour);
                if side >= width("−0.00") + 2.0 {
                    self.add(placed(word, [left + middle(column), top + middle(row)]).set("text-anchor", "middle"));
                }
            }
        }
        self.bottom = top + names.len() as f64 * side + GAP;
    }

    fn rectangle(&mut self, [x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str) {
        let place = Rectangle::new().set("x", tenths(x)).set("y", tenths(y));
        self.add(place.set("width", tenths(width)).set("height", tenths(height)).set("fill", colour));
    }

    pub fn finish(self) -> Plot {
        let (width, height) = (self.width, (self.bottom + EDGE).ceil());
        let document = Document::new()
            .set("viewBox", (0.0, 0.0, width, height))
            .set("width", width)
            .set("height", height)
            .set("role", "img")
            .set("aria-label", shorten(&self.title))
            .set("font-family", "Helvetica, Arial, Liberation Sans, sans-serif")
            .set("font-size", SIZE)
            .set("fill", INK)
            .set("stroke-linecap", "round")
            .set("stroke-linejoin", "round")
            .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"));
        Plot { svg: self.nodes.into_iter().fold(document, Document::add).to_string() }
    }
}

/// Text whose middle is at the height `y`.
fn placed(text: String, [x, y]: [f64; 2]) -> Text {
    Text::new(text).set("x", tenths(x)).set("y", tenths(y + 0.35 * SIZE))
}
