//! The machines in some files, and the one that is chosen.

use std::io::Read;

use failfirst_model::{Draft, Graph, Kind as Vertex, Model, Remark};
use serde::Serialize;

use super::graphwalker::{self, Part};
use super::{Format, plain, sequence};
use crate::{FormatError, Input, Kind};

const FORMATS: &str = "give a model in XMI, PlantUML, Mermaid, SCXML, GraphWalker's JSON, GraphML, DOT, Aldebaran or TGF";

/// What a machine was drawn as. Of several, the first kind here is the one most likely meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Diagram {
    /// States with guards, actions or nesting.
    StateMachine,
    /// States and labelled transitions. Those of GraphWalker are joined at their shared states.
    Graph,
    /// Actions and the flows between them.
    Activity,
    /// Messages in order. Several are merged.
    Sequence,
}

/// What is written in the file. Only what a kind of diagram can have is counted.
pub type Counts = indexmap::IndexMap<&'static str, usize>;

pub(super) enum Body {
    Graph(Graph),
    Draft(Draft),
    Sequence(sequence::Interaction),
    Walker(Part),
}

/// One machine as it was read.
pub(super) struct Sketch {
    pub(super) name: String,
    pub(super) diagram: Diagram,
    pub(super) counts: Counts,
    pub(super) body: Body,
}

impl Sketch {
    pub(super) fn of_graph(graph: Graph) -> Vec<Self> {
        let counts = [("states", graph.nodes.len()), ("transitions", graph.edges.len())].into();
        vec![Self {
            name: String::new(),
            diagram: Diagram::Graph,
            counts,
            body: Body::Graph(graph),
        }]
    }

    pub(super) fn of_states(name: &str, draft: Draft) -> Self {
        Self {
            name: name.into(),
            diagram: Diagram::StateMachine,
            counts: count(&draft),
            body: Body::Draft(draft),
        }
    }
}

pub(super) fn count(draft: &Draft) -> Counts {
    let places = |is_wanted: fn(Vertex) -> bool| {
        draft.places.iter().filter(|place| !place.is_hidden && is_wanted(place.kind)).count()
    };
    let arrows = || draft.arrows.iter().filter(|arrow| !arrow.is_hidden);
    Counts::from([
        ("states", places(|kind| matches!(kind, Vertex::State | Vertex::Parallel))),
        ("final_states", places(|kind| kind == Vertex::Final)),
        ("pseudostates", places(|kind| !kind.is_state())),
        ("transitions", arrows().count()),
        ("guarded", arrows().filter(|arrow| !arrow.guard.trim().is_empty()).count()),
        ("with_effect", arrows().filter(|arrow| !arrow.effect.is_empty()).count()),
    ])
}

/// All that some files hold.
pub struct Document {
    /// That of the first file.
    pub format: Format,
    /// Each with its file.
    sketches: Vec<(String, Sketch)>,
}

/// A model that is ready for use.
pub struct Loaded {
    /// Those of the machines that it is made of.
    pub names: Vec<String>,
    /// The names of the others in the files.
    pub others: Vec<String>,
    /// What it was drawn as.
    pub diagram: Diagram,
    /// The model.
    pub model: Model,
    /// What is not interpreted, each with its file and line.
    pub remarks: Vec<FormatError>,
}

fn text_of(input: Input, format: Format) -> Result<String, FormatError> {
    let mut text = String::new();
    if matches!(format, Format::Xmi | Format::Scxml | Format::GraphMl) {
        input.into_stream().read_to_string(&mut text)?;
    } else {
        text = input.into_text()?;
    }
    Ok(plain(text))
}

fn refusal(input: &Input) -> FormatError {
    let (problem, help) = match input.kind().content() {
        Some(content) => (format!("this holds {content}"), FORMATS),
        None if *input.kind() == Kind::Empty => ("the file is empty".into(), FORMATS),
        None if input.sample().starts_with("I-Logix-RPY-Archive") => {
            ("this is Rhapsody's own format".into(), "export the package as XMI")
        }
        None => ("this is no model that failfirst can read".into(), FORMATS),
    };
    FormatError::new(input.name(), problem).at(1).help(help)
}

impl Document {
    /// Reads one file or several, of any format.
    pub fn read(inputs: impl IntoIterator<Item = Input>) -> Result<Self, FormatError> {
        let (mut first, mut sketches) = (None, Vec::new());
        for input in inputs {
            let (file, format) =
                (input.name().to_owned(), Format::of_input(&input).ok_or_else(|| refusal(&input))?);
            let mut found = text_of(input, format)
                .and_then(|text| format.read(&text))
                .map_err(|error| error.of(&file))?;
            if found.is_empty() {
                return Err(FormatError::new(
                    &file,
                    "it has no state machine, activity or sequence diagram",
                )
                .at(1));
            }
            let stem =
                std::path::Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
            found
                .iter_mut()
                .filter(|sketch| sketch.name.trim().is_empty())
                .for_each(|sketch| sketch.name = stem.to_string());
            sketches.extend(found.into_iter().map(|sketch| (file.clone(), sketch)));
            first.get_or_insert(format);
        }
        let mut seen = foldhash::HashMap::<String, usize>::default();
        for (_, sketch) in &mut sketches {
            let count =
                seen.entry(sketch.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                sketch.name = format!("{} #{count}", sketch.name);
            }
        }
        Ok(Self { format: first.ok_or_else(|| FormatError::here("no model is given"))?, sketches })
    }

    /// The name, kind and counts of each machine.
    pub fn machines(&self) -> impl Iterator<Item = (&str, Diagram, &Counts)> {
        self.sketches.iter().map(|(_, sketch)| (&*sketch.name, sketch.diagram, &sketch.counts))
    }

    /// The machine with this name; or else the largest, with all that can be joined to it.
    pub fn load(self, name: Option<&str>) -> Result<Loaded, FormatError> {
        let size = |sketch: &Sketch| {
            ["transitions", "messages"].iter().find_map(|key| sketch.counts.get(key)).copied()
        };
        let named = self
            .sketches
            .iter()
            .enumerate()
            .filter(|(_, (_, sketch))| name.is_none_or(|name| sketch.name == name));
        let Some((chosen, (file, sketch))) = named.min_by_key(|(_, (_, sketch))| {
            (size(sketch) == Some(0), sketch.diagram, std::cmp::Reverse(size(sketch)))
        }) else {
            let names: Vec<&str> = self.machines().map(|(name, ..)| name).collect();
            let problem = format!("it has no machine named `{}`", name.unwrap_or_default());
            return Err(FormatError::new(&self.sketches[0].0, problem)
                .help(format!("it has {}", names.join(", "))));
        };
        let (file, diagram, kind) =
            (file.clone(), sketch.diagram, std::mem::discriminant(&sketch.body));
        let joins = name.is_none() && matches!(sketch.body, Body::Sequence(_) | Body::Walker(_));
        let (mut names, mut others, mut interactions, mut parts, mut single) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new(), None);
        let mut files = Vec::new();
        for (number, (file, sketch)) in self.sketches.into_iter().enumerate() {
            if number != chosen && !(joins && std::mem::discriminant(&sketch.body) == kind) {
                others.push(sketch.name);
                continue;
            }
            match sketch.body {
                Body::Sequence(interaction) => interactions.push(interaction),
                Body::Walker(part) => parts.push((sketch.name.clone(), part)),
                body => single = Some(body),
            }
            names.push(sketch.name);
            files.push(file);
        }
        let mut remarks: Vec<FormatError> = Vec::new();
        let placed = |Remark { line, text }| {
            let (part, line) = graphwalker::place_of(line);
            FormatError::new(files.get(part).unwrap_or(&file), text).at(line)
        };
        for (interaction, file) in interactions.iter().zip(&files) {
            remarks.extend(
                interaction
                    .remarks
                    .iter()
                    .map(|remark| FormatError::new(file, &remark.text).at(remark.line)),
            );
        }
        let body =
            if parts.is_empty() { single } else { Some(graphwalker::join(parts).map_err(placed)?) };
        let model = match body {
            Some(Body::Draft(draft)) => {
                let (chart, found) = draft.finish().map_err(placed)?;
                remarks.extend(found.into_iter().map(placed));
                Model::Chart(Box::new(chart))
            }
            Some(Body::Graph(graph)) => Model::Graph(graph),
            _ => Model::Graph(sequence::merge(&interactions)),
        };
        Ok(Loaded { names, others, diagram, model, remarks })
    }
}
