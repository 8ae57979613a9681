//! Where everything goes. What is in each state is laid out on its own, from the innermost outwards.

use std::collections::BTreeMap;

use failfirst_model::Kind;
use layout::adt::dag::NodeHandle;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::layers::layered;
use super::{Scene, Shape, TooLarge};

pub(super) const MOST_PARTS: usize = 500;
/// Of the monospaced font.
const LETTER: usize = 7;
pub(super) const LINE: f64 = 14.0;
pub(super) const MARGIN: f64 = 12.0;
const LOOP_WIDTH: f64 = 9.0;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) corner: Point,
    pub(super) size: Point,
}

#[derive(Clone, Default)]
pub(super) struct Route {
    /// Those that it goes through.
    pub(super) points: Vec<Point>,
    pub(super) label: Option<Point>,
}

pub(super) struct Plan {
    pub(super) frames: Vec<Frame>,
    pub(super) routes: Vec<Route>,
}

/// Takes down the lines that the layout would draw. Each carries the number of its piece.
struct Tracer(Vec<Vec<Point>>);

impl RenderBackend for Tracer {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        number: Option<String>,
        _: &str,
    ) {
        let Some(Ok(piece)) = number.map(|number| number.parse::<usize>()) else { return };
        self.0[piece] =
            [path[0].0].into_iter().chain(path[1..].iter().map(|&(_, point)| point)).collect();
    }

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}

pub(super) fn text_size<'a>(lines: impl IntoIterator<Item = &'a String>) -> Point {
    // East Asian letters are twice as wide.
    let width = |line: &String| {
        line.chars()
            .map(|letter| if letter >= '\u{2e80}' { 2 * LETTER } else { LETTER })
            .sum::<usize>()
    };
    lines
        .into_iter()
        .fold(Point::zero(), |size, line| Point::new(size.x.max(width(line) as f64), size.y + LINE))
}

impl Frame {
    pub(super) fn middle(self) -> Point {
        self.corner.add(self.size.scale(0.5))
    }

    /// The point of its border that is nearest to one outside, away from the corners.
    fn facing(self, other: Point) -> Point {
        let (far, inset) = (self.corner.add(self.size), MARGIN.min(self.size.x / 2.0));
        if (self.corner.y..far.y).contains(&other.y) {
            return Point::new(other.x.clamp(self.corner.x, far.x), self.middle().y);
        }
        Point::new(
            other.x.clamp(self.corner.x + inset, far.x - inset + 0.01),
            other.y.clamp(self.corner.y, far.y),
        )
    }
}

impl Plan {
    pub(super) fn new(scene: &Scene, is_unlimited: bool) -> Result<Self, TooLarge> {
        let (shapes, blank) = (&scene.shapes, Frame { corner: Point::zero(), size: Point::zero() });
        let mut plan = Self {
            frames: vec![blank; shapes.len()],
            routes: vec![Route::default(); scene.arrows.len()],
        };
        let outwards = |shape: usize| {
            std::iter::successors(Some(shape), |&at| (at != 0).then(|| shapes[at].parent))
        };
        // Each arrow is laid out between the shapes that hold its ends and lie side by side.
        let mut levels = vec![Vec::new(); shapes.len()];
        for (arrow, &(from, to)) in scene.arrows.keys().enumerate() {
            let mut pairs = outwards(from).flat_map(|from| outwards(to).map(move |to| (from, to)));
            let (from, to) = pairs
                .find(|&(from, to)| shapes[from].parent == shapes[to].parent)
                .unwrap_or((from, to));
            levels[shapes[from].parent].push((arrow, from, to));
        }
        if !is_unlimited
            && levels
                .iter()
                .zip(shapes)
                .any(|(arrows, shape)| arrows.len() + shape.children.len() > MOST_PARTS)
        {
            return Err(TooLarge);
        }
        for (number, level) in levels.iter().enumerate().rev() {
            plan.size(scene, number, level);
        }
        for (number, level) in levels.iter().enumerate() {
            plan.shift(&shapes[number], level, plan.frames[number].corner);
        }
        for &(arrow, from, to) in levels.iter().flatten() {
            let ((&(source, target), _), points) = (
                scene.arrows.get_index(arrow).expect("it is one of these"),
                &mut plan.routes[arrow].points,
            );
            for (own, outer) in [(target, to), (source, from)] {
                if let [.., before, end] = &mut points[..]
                    && own != outer
                {
                    *end = plan.frames[own].facing(*before);
                }
                points.reverse();
            }
        }
        Ok(plan)
    }

    fn shift(&mut self, shape: &Shape, level: &[(usize, usize, usize)], by: Point) {
        shape
            .children
            .iter()
            .for_each(|&child| self.frames[child].corner = self.frames[child].corner.add(by));
        for &(arrow, ..) in level {
            let Route { points, label } = &mut self.routes[arrow];
            points.iter_mut().chain(label).for_each(|point| *point = point.add(by));
        }
    }

    /// Lays out what is in a shape, from its own corner.
    fn size(&mut self, scene: &Scene, number: usize, level: &[(usize, usize, usize)]) {
        let shape = &scene.shapes[number];
        let text = text_size(shape.title.iter().chain(&shape.notes));
        if shape.children.is_empty() {
            self.frames[number].size = match shape.kind {
                Kind::State | Kind::Parallel if text.y > 0.0 => {
                    text.add(Point::new(2.0 * MARGIN, MARGIN + 2.0))
                }
                Kind::Final if text.y > 0.0 => text.add(Point::new(2.0 * MARGIN, MARGIN + 2.0)),
                Kind::Fork | Kind::Join => Point::new(70.0, 6.0),
                Kind::Initial | Kind::Junction | Kind::State => Point::splat(14.0),
                _ => Point::splat(22.0),
            };
            return;
        }
        self.arrange(scene, shape, level);
        let frames = shape.children.iter().flat_map(|&child| {
            [self.frames[child].corner, self.frames[child].corner.add(self.frames[child].size)]
        });
        let routes = level.iter().flat_map(|&(arrow, ..)| {
            let (route, half) = (
                &self.routes[arrow],
                text_size(scene.arrows[arrow].0.iter().map(|(line, _)| line)).scale(0.5),
            );
            route.points.iter().copied().chain(
                route.label.into_iter().flat_map(move |label| [label.sub(half), label.add(half)]),
            )
        });
        let grown = |(low, high): (Point, Point), at: Point| {
            (
                Point::new(low.x.min(at.x), low.y.min(at.y)),
                Point::new(high.x.max(at.x), high.y.max(at.y)),
            )
        };
        let (low, high) =
            frames.chain(routes).fold((Point::splat(f64::MAX), Point::splat(f64::MIN)), grown);
        let top = if text.y > 0.0 { text.y + 1.5 * MARGIN } else { MARGIN };
        self.shift(shape, level, Point::new(MARGIN, top).sub(low));
        self.frames[number].size =
            Point::new((high.x - low.x).max(text.x) + 2.0 * MARGIN, high.y - low.y + top + MARGIN);
    }

    fn arrange(&mut self, scene: &Scene, shape: &Shape, level: &[(usize, usize, usize)]) {
        if level.is_empty() {
            return self.tile(&shape.children);
        }
        let (mut graph, mut pieces) = (VisualGraph::new(Orientation::TopToBottom), 0);
        // The library looks for cycles by trying every path. Its check is off, and it has nothing
        // to try if each arrow comes before those from its lower end.
        graph.dag.set_validate(false);
        let (arrows, is_tangled) = layered(scene, level);
        let nodes: BTreeMap<_, _> = shape
            .children
            .iter()
            .map(|&child| {
                (child, node(&mut graph, self.frames[child].size, Point::new(30.0, 30.0)))
            })
            .collect();
        // A label is a node on its arrow, so that room is left for it. A loop turns back at its label.
        let arrows: Vec<_> = arrows
            .into_iter()
            .map(|(arrow, from, to, is_turned)| {
                let size = text_size(scene.arrows[arrow].0.iter().map(|(line, _)| line));
                let label = (size.y > 0.0 || from == to)
                    .then(|| node(&mut graph, size.add(Point::splat(2.0)), Point::new(16.0, 20.0)));
                let (stops, first): (Vec<_>, _) = (
                    [nodes[&from]]
                        .into_iter()
                        .chain(label)
                        .chain((from != to).then(|| nodes[&to]))
                        .collect(),
                    pieces,
                );
                for ends in stops.windows(2) {
                    graph.add_edge(
                        Arrow::simple_with_properties("", pieces.to_string()),
                        ends[0],
                        ends[1],
                    );
                    pieces += 1;
                }
                (arrow, label, first..pieces, is_turned, from == to)
            })
            .collect();
        let mut tracer = Tracer(vec![Vec::new(); pieces]);
        graph.do_it(false, is_tangled, false, &mut tracer);
        for (child, node) in nodes {
            self.frames[child].corner = graph.pos(node).bbox(false).0;
        }
        for (arrow, label, pieces, is_turned, is_loop) in arrows {
            let (label, pieces) = (label.map(|label| graph.pos(label).center()), &tracer.0[pieces]);
            let mut points = pieces[0].clone();
            if let Some(middle) = label {
                let (start, side) = (points[0], Point::new(LOOP_WIDTH, 0.0));
                let border = points.pop().unwrap_or(middle);
                if is_loop {
                    points = vec![
                        start.sub(side.scale(0.5)),
                        border.sub(side),
                        border.add(Point::new(0.0, LOOP_WIDTH)),
                        border.add(side),
                        start.add(side.scale(0.5)),
                    ];
                } else {
                    points.extend([middle].iter().chain(&pieces[1][1..]));
                }
            }
            if is_turned {
                points.reverse();
            }
            self.routes[arrow] = Route { points, label };
        }
    }

    /// Puts shapes with no arrows between them in rows.
    fn tile(&mut self, shapes: &[usize]) {
        let area: f64 =
            shapes.iter().map(|&shape| self.frames[shape].size.x * self.frames[shape].size.y).sum();
        let (mut at, mut bottom) = (Point::zero(), 0.0_f64);
        for &shape in shapes {
            if at.x > 1.3 * area.sqrt() {
                at = Point::new(0.0, bottom + MARGIN);
            }
            self.frames[shape].corner = at;
            (at.x, bottom) = (
                at.x + self.frames[shape].size.x + MARGIN,
                bottom.max(at.y + self.frames[shape].size.y),
            );
        }
    }
}

fn node(graph: &mut VisualGraph, size: Point, room: Point) -> NodeHandle {
    let shape = if (size.x - size.y).abs() < 0.1 {
        ShapeKind::new_circle("")
    } else {
        ShapeKind::new_box("")
    };
    let element = Element::create(shape, StyleAttr::simple(), Orientation::LeftToRight, size);
    graph.add_node(Element {
        pos: Position::new(Point::zero(), size, Point::zero(), room),
        ..element
    })
}
