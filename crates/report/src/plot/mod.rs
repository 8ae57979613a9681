//! Plots of figures.

mod canvas;

use failfirst_stats::{BoxPlot, normal_quantiles};

pub use self::canvas::Axis;
use self::canvas::Canvas;

/// A picture that needs nothing else to be shown.
#[derive(Clone, Debug)]
pub struct Figure {
    /// What it shows.
    pub title: String,
    /// The picture.
    pub svg: String,
}

impl Figure {
    fn of(title: &str, canvas: Canvas) -> Self {
        Self { title: title.into(), svg: canvas.finish(title) }
    }

    /// Named lines through points.
    pub fn lines(title: &str, [across, up]: [Axis; 2], series: &[(&str, Vec<[f64; 2]>)]) -> Self {
        let mut canvas =
            Canvas::new(across, &up, &series.iter().map(|(name, _)| *name).collect::<Vec<_>>());
        for (number, (_, points)) in series.iter().enumerate().rev() {
            canvas.path(&format!("line s{}", number % 8), points.iter().copied());
        }
        Self::of(title, canvas)
    }

    /// Shares at even steps of another share.
    pub fn curves(title: &str, axes: [&str; 2], series: &[(&str, &[f64])]) -> Self {
        let points = |curve: &[f64]| {
            curve
                .iter()
                .enumerate()
                .map(|(step, &share)| [step as f64 / (curve.len() - 1) as f64, share])
                .collect()
        };
        Self::lines(
            title,
            axes.map(Axis::share),
            &series.iter().map(|(name, curve)| (*name, points(curve))).collect::<Vec<_>>(),
        )
    }

    /// A notched box for each sample.
    pub fn boxes(title: &str, measure: &str, samples: &[(&str, &[f64])]) -> Self {
        let axis = Axis::around(measure, samples.iter().flat_map(|(_, values)| *values).copied());
        let mut canvas =
            Canvas::of_rows(axis, &samples.iter().map(|(name, _)| *name).collect::<Vec<_>>());
        for (row, plot) in samples
            .iter()
            .enumerate()
            .filter_map(|(row, (_, values))| Some((row as f64, BoxPlot::new(values)?)))
        {
            let [low, median, high] = plot.quartiles;
            let half = [
                (low, 0.32),
                (plot.notch[0].max(low), 0.32),
                (median, 0.17),
                (plot.notch[1].min(high), 0.32),
                (high, 0.32),
            ];
            let outline = half
                .iter()
                .map(|&(x, y)| [x, row - y])
                .chain(half.iter().rev().map(|&(x, y)| [x, row + y]));
            canvas.path("box", outline.chain([[low, row - 0.32]]));
            canvas.path("median", [[median, row - 0.17], [median, row + 0.17]]);
            canvas.path("", [[plot.whiskers[0], row], [low, row]]);
            canvas.path("", [[high, row], [plot.whiskers[1], row]]);
            canvas.dots("", plot.outliers.iter().map(|&value| [value, row]));
        }
        Self::of(title, canvas)
    }

    /// Values against those of a normal distribution, with the line through their quartiles.
    pub fn normality(title: &str, measure: &str, values: &[f64]) -> Option<Self> {
        const QUARTILE: f64 = 0.674_49;
        let (points, [low, _, high]) = (normal_quantiles(values), BoxPlot::new(values)?.quartiles);
        let (least, most) = (points.first()?[1], points.last()?[1]);
        let mut canvas = Canvas::new(
            Axis::around("normal score", points.iter().map(|point| point[0])),
            &Axis::around(measure, [least, most]),
            &[],
        );
        let line = points.iter().map(|&[score, _]| {
            [score, low.midpoint(high) + score * (high - low) / (2.0 * QUARTILE)]
        });
        let line: Vec<[f64; 2]> = line.filter(|point| (least..=most).contains(&point[1])).collect();
        if let [first, .., last] = line[..] {
            canvas.path("line s1", [first, last]);
        }
        canvas.dots("", points);
        Some(Self::of(title, canvas))
    }

    /// A tree of clusters. Each merge, from the lowest, has its height, a leaf of the cluster that
    /// stays and one of the cluster that joins it.
    pub fn tree(
        title: &str,
        measure: &str,
        leaves: &[String],
        merges: &[(f64, usize, usize)],
    ) -> Self {
        let mut members: Vec<Vec<usize>> = (0..leaves.len()).map(|leaf| vec![leaf]).collect();
        for &(_, kept, absorbed) in merges {
            let joining = std::mem::take(&mut members[absorbed]);
            members[kept].extend(joining);
        }
        let (order, mut tips) = (members.concat(), vec![[0.0; 2]; leaves.len()]);
        order.iter().enumerate().for_each(|(row, &leaf)| tips[leaf][1] = row as f64);
        let axis = Axis::around(measure, merges.iter().map(|merge| merge.0).chain([0.0]));
        let mut canvas =
            Canvas::of_rows(axis, &order.iter().map(|&leaf| &*leaves[leaf]).collect::<Vec<_>>());
        for &(height, kept, absorbed) in merges {
            let [one, other] = [tips[kept], tips[absorbed]];
            canvas.path("line", [one, [height, one[1]], [height, other[1]], other]);
            tips[kept] = [height, one[1].midpoint(other[1])];
        }
        Self::of(title, canvas)
    }
}
