//! The paths that are required, by their beginnings.

#[derive(Clone, Default)]
struct Prefix {
    parent: Option<usize>,
    /// Each arc that goes on from it, with the prefix that that makes.
    onward: Vec<(usize, usize)>,
    /// Whether it is a whole path that no walk has; and how many such begin with it.
    is_open: bool,
    open: usize,
}

/// The first ones are the empty beginnings at each node.
#[derive(Clone)]
pub(crate) struct Prefixes(Vec<Prefix>);

impl Prefixes {
    pub(crate) fn new(nodes: usize) -> Self {
        Self(vec![Prefix::default(); nodes])
    }

    pub(crate) fn after(&self, prefix: usize, arc: usize) -> Option<usize> {
        self.0[prefix].onward.iter().find(|(known, _)| *known == arc).map(|&(_, next)| next)
    }

    pub(crate) fn is_open(&self, path: usize) -> bool {
        self.0[path].is_open
    }

    /// Whether any open path begins with it.
    pub(crate) fn leads_on(&self, prefix: usize) -> bool {
        self.0[prefix].open > 0
    }

    pub(crate) fn set_open(&mut self, path: usize, is_open: bool) {
        let was_open = std::mem::replace(&mut self.0[path].is_open, is_open);
        let mut next = (was_open != is_open).then_some(path);
        while let Some(prefix) = next.map(|prefix| &mut self.0[prefix]) {
            prefix.open = if is_open { prefix.open + 1 } else { prefix.open - 1 };
            next = prefix.parent;
        }
    }

    /// Adds an open path, and returns its number.
    pub(crate) fn require(&mut self, start: usize, arcs: &[usize]) -> usize {
        let path = arcs.iter().fold(start, |prefix, &arc| {
            self.after(prefix, arc).unwrap_or_else(|| {
                let next = self.0.len();
                self.0[prefix].onward.push((arc, next));
                self.0.push(Prefix { parent: Some(prefix), ..Prefix::default() });
                next
            })
        });
        self.set_open(path, true);
        path
    }

    /// The arcs that complete an open path with this prefix.
    pub(crate) fn completion(&self, mut prefix: usize) -> Option<Vec<usize>> {
        let mut arcs = Vec::new();
        while !self.is_open(prefix) {
            let &(arc, next) =
                self.0[prefix].onward.iter().find(|&&(_, next)| self.leads_on(next))?;
            arcs.push(arc);
            prefix = next;
        }
        Some(arcs)
    }
}
