//! Writes a scene that has been laid out.

use std::fmt::Write;

use failfirst_model::Kind;
use layout::core::geometry::Point;

use super::place::{Frame, LINE, MARGIN, Plan, text_size};
use super::{Scene, Shape};
use crate::escaped;

const STYLE: &str = include_str!("diagram.css");

fn text(out: &mut String, at: Point, class: &str, words: &str) {
    _ = writeln!(
        out,
        r#"<text x="{:.0}" y="{:.0}" class="{class}">{}</text>"#,
        at.x,
        at.y,
        escaped(words)
    );
}

fn shape(out: &mut String, shape: &Shape, frame: Frame) {
    let (Frame { corner, size }, middle, mark) =
        (frame, frame.middle(), if shape.is_marked { " marked" } else { "" });
    let circle = |class: &str, radius: f64| {
        format!(
            r#"<circle cx="{:.0}" cy="{:.0}" r="{radius}" class="{class}{mark}"/>"#,
            middle.x, middle.y
        )
    };
    let rectangle = |class: &str, inset: f64, round: u8| {
        let (corner, size) = (corner.add(Point::splat(inset)), size.sub(Point::splat(2.0 * inset)));
        format!(
            r#"<rect x="{:.0}" y="{:.0}" width="{:.0}" height="{:.0}" rx="{round}" class="{class}{mark}"/>"#,
            corner.x, corner.y, size.x, size.y
        )
    };
    let outline = match shape.kind {
        _ if shape.is_region => rectangle("region", 0.0, 4),
        Kind::Initial | Kind::Junction => circle("solid", 7.0),
        Kind::Final if shape.title.is_empty() => circle("state", 11.0) + &circle("solid", 6.5),
        Kind::Final => rectangle("state", 0.0, 9) + &rectangle("state", 3.0, 6),
        Kind::History | Kind::DeepHistory => circle("state", 11.0),
        Kind::Choice => format!(
            r#"<path d="M{:.0} {:.0}l11 11-11 11-11-11z" class="state{mark}"/>"#,
            middle.x, corner.y
        ),
        Kind::Fork | Kind::Join => rectangle("solid", 0.0, 1),
        Kind::State | Kind::Parallel => {
            rectangle(if shape.children.is_empty() { "state" } else { "outer" }, 0.0, 9)
        }
    };
    out.push_str(&outline);
    if let Some((_, letter)) = [(Kind::History, "H"), (Kind::DeepHistory, "H*")]
        .iter()
        .find(|(kind, _)| *kind == shape.kind)
    {
        text(out, middle.add(Point::new(0.0, 4.0)), "title", letter);
    }
    let title = if shape.children.is_empty() { "title" } else { "heading" };
    let lines = shape
        .title
        .iter()
        .map(|line| (line, title))
        .chain(shape.notes.iter().map(|line| (line, "note")));
    for (row, (line, class)) in (1..).zip(lines) {
        let x = if class == "title" { middle.x } else { corner.x + MARGIN };
        text(out, Point::new(x, corner.y + 4.0 + LINE * f64::from(row)), class, line);
    }
}

/// A smooth path through some points.
fn curve(points: &[Point]) -> String {
    let at = |place: usize| points[place.min(points.len() - 1)];
    let written = |point: Point| format!("{:.0} {:.0}", point.x, point.y);
    let pieces = (1..points.len()).map(|end| {
        let reach = at(end).distance_to(at(end - 1)) / 3.5;
        let heading = |place: usize| {
            let chord = at(place + 1).sub(at(place.saturating_sub(1)));
            chord.scale(reach.min(40.0) / chord.length().max(1.0))
        };
        format!(
            "C{} {} {}",
            written(at(end - 1).add(heading(end - 1))),
            written(at(end).sub(heading(end))),
            written(at(end))
        )
    });
    points.first().map(|&start| format!("M{}", written(start))).into_iter().chain(pieces).collect()
}

pub(super) fn write(scene: &Scene, plan: &Plan, is_warning: bool) -> String {
    let (Point { x: width, y: height }, class) =
        (plan.frames[0].size, if is_warning { "model warning" } else { "model" });
    let mut out = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" class="{class}" role="img">"#
    );
    _ = writeln!(
        out,
        "\n<style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" class=\"paper\"/>"
    );
    for (id, class) in [("head", "solid"), ("marked-head", "solid marked")] {
        let size = r#"markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="8" refX="9" refY="4" orient="auto""#;
        _ = writeln!(
            out,
            r#"<marker id="{id}" {size}><path d="M1 1l8 3-8 3z" class="{class}"/></marker>"#
        );
    }
    scene
        .shapes
        .iter()
        .zip(&plan.frames)
        .skip(1)
        .for_each(|(own, &frame)| shape(&mut out, own, frame));
    for ((_, is_marked), route) in scene.arrows.values().zip(&plan.routes) {
        _ = writeln!(
            out,
            r#"<path d="{}" class="arrow{}"/>"#,
            curve(&route.points),
            if *is_marked { " marked" } else { "" }
        );
    }
    for ((lines, _), route) in scene.arrows.values().zip(&plan.routes) {
        let Some(middle) = route.label else { continue };
        let size = text_size(lines.iter().map(|(line, _)| line));
        let corner = middle.sub(size.scale(0.5));
        _ = writeln!(
            out,
            r#"<rect x="{:.0}" y="{:.0}" width="{:.0}" height="{:.0}" rx="3" class="backing"/>"#,
            corner.x, corner.y, size.x, size.y
        );
        for (row, (line, is_marked)) in (1..).zip(lines) {
            text(
                &mut out,
                Point::new(middle.x, corner.y - 3.0 + LINE * f64::from(row)),
                if *is_marked { "label marked" } else { "label" },
                line,
            );
        }
    }
    out + "</svg>\n"
}
