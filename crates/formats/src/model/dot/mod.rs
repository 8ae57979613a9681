//! Graphviz's DOT, with the habits of those who draw state machines in it.

mod tokens;

use failfirst_model::{Edge, Graph};

use self::tokens::{Token, Tokens};
use super::Builder;
use crate::FormatError;
use crate::limits::Limit;

/// The attributes that mean something for a machine.
#[derive(Clone, Default)]
struct Look {
    label: Option<String>,
    shape: String,
    is_hidden: bool,
    is_ringed: bool,
}

/// What holds for the nodes and the edges that follow in a subgraph.
#[derive(Clone, Default)]
struct Defaults {
    node: Look,
    edge: Look,
    depth: usize,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    builder: Builder,
    looks: Vec<Look>,
    /// The line of each edge.
    lines: Vec<u64>,
}

pub(super) fn starts(sample: &str) -> bool {
    Parser::new(sample).and_then(|mut parser| parser.header()).is_ok()
}

pub(super) fn read(text: &str) -> Result<Graph, FormatError> {
    let mut parser = Parser::new(text)?;
    if !parser.header()? {
        return Err(parser
            .tokens
            .error("the graph has no directions")
            .help("write `digraph`, and `->` for each transition"));
    }
    parser.statements(Defaults::default())?;
    if parser.tokens.next != Token::End {
        return Err(parser
            .tokens
            .error("the graph has ended, and more follows")
            .help("keep one graph in a file"));
    }
    parser.finish()
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self, FormatError> {
        Ok(Self {
            tokens: Tokens::new(text)?,
            builder: Builder::default(),
            looks: Vec::new(),
            lines: Vec::new(),
        })
    }

    /// Takes a sign or a keyword if it comes next.
    fn takes(&mut self, wanted: &str) -> Result<bool, FormatError> {
        let is_next = matches!(self.tokens.next, Token::Word(next) | Token::Sign(next) if next.eq_ignore_ascii_case(wanted));
        is_next.then(|| self.tokens.take()).transpose().map(|taken| taken.is_some())
    }

    fn unexpected(&self, wanted: &str) -> FormatError {
        self.tokens.error(match &self.tokens.next {
            Token::Word(found) | Token::Sign(found) => {
                format!("`{found}` stands where {wanted} should")
            }
            Token::Text(found) => format!("\"{found}\" stands where {wanted} should"),
            Token::End => format!("the file ends where {wanted} should stand"),
        })
    }

    fn expect(&mut self, sign: &str) -> Result<(), FormatError> {
        self.takes(sign)?.then_some(()).ok_or_else(|| self.unexpected(&format!("`{sign}`")))
    }

    fn id(&mut self) -> Result<String, FormatError> {
        let mut id = String::new();
        loop {
            match &self.tokens.next {
                Token::Word(word) => id += word,
                Token::Text(text) => id += text,
                _ => return Err(self.unexpected("a name")),
            }
            self.tokens.take()?;
            if !self.takes("+")? {
                return Ok(id);
            }
        }
    }

    /// Returns whether the graph is directed.
    fn header(&mut self) -> Result<bool, FormatError> {
        self.takes("strict")?;
        let is_directed = self.takes("digraph")?;
        if !is_directed {
            self.expect("graph")?;
        }
        self.opening().map(|()| is_directed)
    }

    /// An optional name, and a brace.
    fn opening(&mut self) -> Result<(), FormatError> {
        if self.tokens.next != Token::Sign("{") {
            self.id()?;
        }
        self.expect("{")
    }

    fn attributes(&mut self, look: &mut Look) -> Result<(), FormatError> {
        while self.takes("[")? {
            while !self.takes("]")? {
                let name = self.id()?;
                let value = if self.takes("=")? { self.id()? } else { String::new() };
                match name.as_str() {
                    "label" => look.label = Some(value),
                    "shape" => look.shape = value,
                    "style" => look.is_hidden = value.contains("invis"),
                    "peripheries" => look.is_ringed = value == "2",
                    _ => {}
                }
                _ = self.takes(",")? || self.takes(";")?;
            }
        }
        Ok(())
    }

    /// Up to the closing brace. Returns the nodes that they name.
    fn statements(&mut self, mut defaults: Defaults) -> Result<Vec<usize>, FormatError> {
        defaults.depth += 1;
        Limit::Depth
            .check(defaults.depth)
            .map_err(|limit| FormatError::from(limit).at(self.tokens.line))?;
        let mut nodes = Vec::new();
        while !self.takes("}")? {
            if self.takes("node")? {
                self.attributes(&mut defaults.node)?;
            } else if self.takes("edge")? {
                self.attributes(&mut defaults.edge)?;
            } else if self.takes("graph")? {
                self.attributes(&mut Look::default())?;
            } else if !self.takes(";")? {
                nodes.extend(self.chain(&defaults)?);
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    /// A subgraph, or nodes with commas between; none for an attribute of the graph.
    fn operand(&mut self, defaults: &Defaults) -> Result<Vec<usize>, FormatError> {
        if self.takes("subgraph")? || self.tokens.next == Token::Sign("{") {
            self.opening()?;
            return self.statements(defaults.clone());
        }
        let mut nodes = Vec::new();
        while nodes.is_empty() || self.takes(",")? {
            let id = self.id()?;
            if self.takes("=")? {
                return self.id().map(|_| nodes);
            }
            nodes.push(self.builder.node(&id));
            self.looks.resize(self.builder.nodes.len(), defaults.node.clone());
            while self.takes(":")? {
                self.id()?;
            }
        }
        Ok(nodes)
    }

    fn chain(&mut self, defaults: &Defaults) -> Result<Vec<usize>, FormatError> {
        let (line, mut operands) = (self.tokens.line, vec![self.operand(defaults)?]);
        while self.takes("->")? {
            operands.push(self.operand(defaults)?);
        }
        let mut look = match &operands[..] {
            [nodes] => nodes.first().map_or_default(|&node| self.looks[node].clone()),
            _ => defaults.edge.clone(),
        };
        let has_attributes = self.tokens.next == Token::Sign("[");
        self.attributes(&mut look)?;
        if operands.len() == 1 && has_attributes {
            operands[0].iter().for_each(|&node| self.looks[node] = look.clone());
        }
        let label = look.label.unwrap_or_default();
        let (input, output) =
            label.split_once('\n').or_else(|| label.split_once('/')).unwrap_or((&label, ""));
        // A hidden edge only shapes the picture.
        for pair in operands.windows(2).filter(|_| !look.is_hidden) {
            let count = self.builder.edges.len() + pair[0].len() * pair[1].len();
            Limit::Unwritten
                .check(count.saturating_sub(self.tokens.line as usize))
                .map_err(|limit| FormatError::from(limit).at(line))?;
            let ends = pair[0].iter().flat_map(|&from| pair[1].iter().map(move |&to| (from, to)));
            self.builder.edges.extend(ends.map(|(from, to)| Edge {
                from,
                to,
                input: input.trim().into(),
                output: output.trim().replace('\n', " "),
            }));
            self.lines.resize(count, line);
        }
        Ok(operands.concat())
    }

    /// The initial state is drawn with an arrow from a node that is none.
    fn finish(mut self) -> Result<Graph, FormatError> {
        for (node, look) in self.builder.nodes.values_mut().zip(&self.looks) {
            node.is_final = look.is_ringed || look.shape == "doublecircle";
        }
        let mut graph = self.builder.finish(None)?;
        let degrees = graph.degrees();
        let is_marker = |node: usize| {
            let Look { label, shape, is_hidden, .. } = &self.looks[node];
            let (name, is_bare) =
                (&graph.nodes[node].name, ["none", "plain", "plaintext"].contains(&shape.as_str()));
            let is_blank = label.as_ref().unwrap_or(name).trim().is_empty();
            degrees[node].0 == 0
                && (name.starts_with("__start")
                    || *is_hidden
                    || shape == "point"
                    || is_blank && is_bare
                    || name.is_empty())
        };
        let mut starts = graph.edges.iter().enumerate().filter(|(_, edge)| is_marker(edge.from));
        let Some((first, &Edge { from: marker, to: initial, .. })) = starts.next() else {
            return Ok(graph);
        };
        if let Some((second, _)) = starts.next() {
            return Err(FormatError::here("a second arrow marks an initial state")
                .at(self.lines[second])
                .help("keep only one"));
        }
        graph.edges.remove(first);
        graph.nodes.remove(marker);
        graph.initial = initial;
        for node in graph
            .edges
            .iter_mut()
            .flat_map(|edge| [&mut edge.from, &mut edge.to])
            .chain([&mut graph.initial])
        {
            *node -= usize::from(*node > marker);
        }
        Ok(graph)
    }
}
