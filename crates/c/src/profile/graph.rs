//! A function's basic blocks, made from the nodes of the walk, and the definitions that reach each use.

use foldhash::HashSet;

use super::flow::{Access, Action};

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Access(usize),
    /// It may define any variable that is not automatic.
    Call,
}

/// A straight piece of code, perhaps empty.
#[derive(Debug)]
pub(super) struct Node {
    /// Its first token or, while it has none, one near it.
    token: usize,
    is_empty: bool,
    pub(super) exits: Vec<usize>,
    pub(super) events: Vec<Event>,
    /// Whether it has no probe, and counts as entered as soon as the node before it is.
    pub(super) is_eager: bool,
    /// Whether it is only a label's name for the node after it.
    pub(super) is_alias: bool,
}

impl Node {
    pub(super) fn at(token: usize) -> Self {
        Self {
            token,
            is_empty: true,
            exits: Vec::new(),
            events: Vec::new(),
            is_eager: false,
            is_alias: false,
        }
    }

    pub(super) fn hold(&mut self, token: Option<usize>) {
        if std::mem::take(&mut self.is_empty) {
            self.token = token.unwrap_or(self.token);
        }
    }
}

#[derive(Debug)]
pub(super) struct Block {
    pub(super) token: usize,
    /// Ascending.
    pub(super) exits: Vec<usize>,
    pub(super) is_eager: bool,
}

/// What a node has become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Unreachable,
    Bypassed,
    Starts(usize),
    Continues(usize),
}

/// The first block is the entry.
pub(super) fn blocks(nodes: &[Node]) -> (Vec<Block>, Vec<Fate>) {
    let (mut exits, mut entries) = (vec![Vec::new(); nodes.len()], vec![Vec::new(); nodes.len()]);
    let (mut fates, mut open) = (vec![Fate::Unreachable; nodes.len()], vec![0]);
    while let Some(node) = open.pop() {
        if std::mem::replace(&mut fates[node], Fate::Continues(0)) == Fate::Unreachable {
            let resolved = |&to: &usize| if nodes[to].is_alias { nodes[to].exits[0] } else { to };
            exits[node] = nodes[node].exits.iter().map(resolved).collect();
            exits[node].sort_unstable();
            exits[node].dedup();
            exits[node].iter().for_each(|&to| entries[to].push(node));
            open.extend(&exits[node]);
        }
    }
    for node in (1..nodes.len()).filter(|&node| nodes[node].is_empty) {
        // An empty arm stays if it is all that tells two ways apart.
        let [to] = exits[node][..] else { continue };
        if to != node
            && !nodes[to].is_eager
            && entries[node].iter().all(|&from| !exits[from].contains(&to))
        {
            entries[to].retain(|&from| from != node);
            for from in std::mem::take(&mut entries[node]) {
                exits[from].iter_mut().filter(|exit| **exit == node).for_each(|exit| *exit = to);
                entries[to].push(from);
            }
            fates[node] = Fate::Bypassed;
        }
    }
    let continues = |node: usize| matches!(entries[node][..], [from] if exits[from].len() == 1);
    let mut heads: Vec<usize> = (0..nodes.len())
        .filter(|&node| fates[node] == Fate::Continues(0) && !continues(node))
        .collect();
    heads[1..].sort_by_key(|&head| nodes[head].token);
    let mut ends = Vec::new();
    for (block, &head) in heads.iter().enumerate() {
        let next = |&node: &usize| exits[node].first().copied().filter(|&next| continues(next));
        let chain: Vec<usize> = std::iter::successors(Some(head), next).collect();
        chain.iter().for_each(|&node| fates[node] = Fate::Continues(block));
        fates[head] = Fate::Starts(block);
        let first = chain.iter().find(|&&node| !nodes[node].is_empty).unwrap_or(&head);
        ends.push((nodes[*first].token, chain[chain.len() - 1]));
    }
    let block = |(&head, (token, last)): (&usize, (usize, usize))| {
        let mut exits: Vec<usize> =
            exits[last].iter().filter_map(|&to| fates[to].block()).collect();
        exits.sort_unstable();
        Block { token, exits, is_eager: nodes[head].is_eager }
    };
    (heads.iter().zip(ends).map(block).collect(), fates)
}

impl Fate {
    pub(super) fn block(self) -> Option<usize> {
        if let Self::Starts(block) | Self::Continues(block) = self { Some(block) } else { None }
    }
}

/// The uses of a variable that can follow any of `starts` with no definition between. A start is a node
/// and the number of its first event to look at.
pub(super) fn uses_reached(
    nodes: &[Node],
    accesses: &[Access],
    variable: usize,
    mut starts: Vec<(usize, usize)>,
) -> Vec<usize> {
    let (mut uses, mut seen) = (Vec::new(), HashSet::default());
    'ways: while let Some((node, first)) = starts.pop() {
        for event in &nodes[node].events[first..] {
            let &Event::Access(number) = event else { continue };
            match accesses[number] {
                access if access.variable != variable => {}
                Access { action: Action::Use, .. } => uses.push(number),
                Access { is_certain: true, .. } => continue 'ways,
                _ => {}
            }
        }
        starts.extend(nodes[node].exits.iter().filter(|&&to| seen.insert(to)).map(|&to| (to, 0)));
    }
    uses
}
