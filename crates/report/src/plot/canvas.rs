//! A picture with axes.

use std::fmt::{Arguments, Write};
use std::ops::Range;

use crate::escaped;

const WIDTH: f64 = 460.0;
const MARGIN: f64 = 14.0;
/// Below the plotting area, for the ticks and the title of the axis.
const FOOT: f64 = 42.0;
const HEIGHT: f64 = 220.0;
/// The least and the greatest height of a row.
const ROW: (f64, f64) = (26.0, 80.0);
const LETTER: f64 = 7.0;
const LONGEST_LABEL: usize = 22;

/// What an axis measures.
#[derive(Clone, Debug)]
pub struct Axis {
    title: String,
    range: Range<f64>,
    step: f64,
    is_share: bool,
}

impl Axis {
    /// From 0 to 100%.
    pub fn share(title: &str) -> Self {
        Self { title: title.into(), range: 0.0..1.0, step: 0.25, is_share: true }
    }

    /// With round ends that take in these values.
    pub fn around(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = values
            .into_iter()
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if high - low > 1e-9 {
            (low, high)
        } else {
            (low.min(1e9) - 0.05, low.min(1e9) + 0.05)
        };
        let unit = 10_f64.powf(((high - low) / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|times| times * unit)
            .into_iter()
            .find(|step| (high - low) / step <= 6.0)
            .unwrap_or(10.0 * unit);
        Self {
            title: title.into(),
            range: (low / step + 1e-9).floor() * step..(high / step - 1e-9).ceil() * step,
            step,
            is_share: false,
        }
    }

    fn along(&self, value: f64) -> f64 {
        ((value - self.range.start) / (self.range.end - self.range.start)).clamp(0.0, 1.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let values = (0..12).map(|tick| self.range.start + f64::from(tick) * self.step);
        let digits = (0..9)
            .find(|&digits| self.step * 10_f64.powi(digits) > 0.999)
            .map_or(9, |digits| digits.unsigned_abs() as usize);
        let text = move |value: f64| {
            if self.is_share {
                format!("{:.0}%", 100.0 * value)
            } else {
                format!("{:.digits$}", value + self.step * 1e-6)
            }
        };
        values
            .take_while(|&value| value <= self.range.end + self.step / 2.0)
            .map(move |value| (value, text(value)))
    }
}

pub(super) struct Canvas {
    body: String,
    across: Axis,
    up: Option<Axis>,
    left: f64,
    top: f64,
    height: f64,
    row: f64,
}

pub(super) fn shortened(label: &str) -> String {
    if label.chars().count() <= LONGEST_LABEL {
        label.into()
    } else {
        label.chars().take(LONGEST_LABEL - 1).chain(['…']).collect()
    }
}

impl Canvas {
    /// With two axes, under a key to these series.
    pub(super) fn new(across: Axis, up: &Axis, series: &[&str]) -> Self {
        let mut canvas = Self {
            body: String::new(),
            across,
            up: None,
            left: 58.0,
            top: MARGIN,
            height: HEIGHT,
            row: 0.0,
        };
        let mut x = canvas.left;
        for (number, name) in series.iter().map(|name| shortened(name)).enumerate() {
            let width = 44.0 + LETTER * name.chars().count() as f64;
            if x + width > WIDTH + 8.0 {
                (x, canvas.top) = (canvas.left, canvas.top + 18.0);
            }
            let y = canvas.top;
            canvas.add(format_args!(r#"<path class="line s{}" d="M{x} {y}h22"/>"#, number % 8));
            canvas.text([x + 27.0, y + 4.0], "start", &name);
            x += width;
        }
        canvas.top += if series.is_empty() { 0.0 } else { 20.0 };
        canvas.up = Some(up.clone());
        for (value, text) in up.ticks() {
            let (left, y) = (canvas.left, canvas.y(value));
            canvas.add(format_args!(
                r#"<path class="grid" d="M{left} {y:.1}H{}"/>"#,
                WIDTH - 1.5 * MARGIN
            ));
            canvas.text([left - 6.0, y + 4.0], "end", &text);
        }
        let middle = canvas.top + canvas.height / 2.0;
        canvas.add(format_args!(
            r#"<text class="middle" transform="translate(13 {middle}) rotate(-90)">{}</text>"#,
            escaped(&up.title)
        ));
        canvas.with_foot()
    }

    /// With a row for each label.
    pub(super) fn of_rows(across: Axis, labels: &[&str]) -> Self {
        let labels: Vec<String> = labels.iter().map(|label| shortened(label)).collect();
        let row = (HEIGHT / labels.len() as f64).clamp(ROW.0, ROW.1).floor();
        let left = MARGIN
            + 6.0
            + LETTER * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64;
        let mut canvas = Self {
            body: String::new(),
            across,
            up: None,
            left,
            top: 6.0,
            height: row * labels.len() as f64,
            row,
        };
        for (row, label) in labels.iter().enumerate() {
            canvas.text([left - 8.0, canvas.y(row as f64) + 4.0], "end", label);
        }
        canvas.with_foot()
    }

    fn with_foot(mut self) -> Self {
        let (top, bottom, axis) = (self.top, self.top + self.height, self.across.clone());
        for (value, text) in axis.ticks() {
            let x = self.x(value);
            self.add(format_args!(r#"<path class="grid" d="M{x:.1} {top}V{bottom}"/>"#));
            self.text([x, bottom + 16.0], "middle", &text);
        }
        self.text([f64::midpoint(self.left, WIDTH - MARGIN), bottom + 35.0], "middle", &axis.title);
        self
    }

    pub(super) fn x(&self, value: f64) -> f64 {
        self.left + self.across.along(value) * (WIDTH - 1.5 * MARGIN - self.left)
    }

    /// Of a value, or of the middle of a row.
    pub(super) fn y(&self, value: f64) -> f64 {
        self.top
            + self
                .up
                .as_ref()
                .map_or(self.row * (value + 0.5), |up| (1.0 - up.along(value)) * self.height)
    }

    pub(super) fn add(&mut self, markup: Arguments<'_>) {
        _ = self.body.write_fmt(markup);
    }

    fn text(&mut self, [x, y]: [f64; 2], anchor: &str, text: &str) {
        self.add(format_args!(
            r#"<text class="{anchor}" x="{x:.1}" y="{y:.1}">{}</text>"#,
            escaped(text)
        ));
    }

    pub(super) fn path(&mut self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) {
        let points: Vec<String> =
            points.into_iter().map(|[x, y]| format!("{:.1} {:.1}", self.x(x), self.y(y))).collect();
        self.add(format_args!(r#"<path class="{class}" d="M{}"/>"#, points.join("L")));
    }

    /// Those that would cover another are left out.
    pub(super) fn dots(&mut self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) {
        let dots: indexmap::IndexSet<String> = points
            .into_iter()
            .map(|[x, y]| format!("M{:.0} {:.0}h0", self.x(x), self.y(y)))
            .collect();
        self.add(format_args!(
            r#"<path class="dots {class}" d="{}"/>"#,
            dots.into_iter().collect::<String>()
        ));
    }

    pub(super) fn finish(self, title: &str) -> String {
        let (height, title) = (self.top + self.height + FOOT, escaped(title));
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="plot" viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}"><style>{}</style><rect class="paper" width="100%" height="100%"/>{}</svg>"#,
            include_str!("plot.css"),
            self.body
        )
    }
}
