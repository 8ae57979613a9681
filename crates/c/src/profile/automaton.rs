//! Recognises all of a function's wanted paths at once (Aho and Corasick, CACM 18(6), 1975). A running
//! call then holds one number, however long it runs.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::graph::Block;

#[derive(Default)]
struct State {
    /// The last of the blocks that lead to it.
    block: usize,
    /// The elements that end here.
    elements: Vec<u32>,
}

/// A tree of paths. Its first states are the single blocks.
pub(super) struct Automaton<'a> {
    blocks: &'a [Block],
    states: Vec<State>,
    children: HashMap<(usize, usize), usize>,
}

impl<'a> Automaton<'a> {
    pub(super) fn new(blocks: &'a [Block]) -> Self {
        let states = (0..blocks.len()).map(|block| State { block, elements: Vec::new() });
        Self { blocks, states: states.collect(), children: HashMap::default() }
    }

    pub(super) fn add(&mut self, path: &[usize], element: u32) {
        let mut state = path[0];
        for &block in &path[1..] {
            state = *self.children.entry((state, block)).or_insert_with(|| {
                self.states.push(State { block, elements: Vec::new() });
                self.states.len() - 1
            });
        }
        self.states[state].elements.push(element);
    }

    /// Appends the states' rows as `runtime.c` reads them, and a mark for each with its elements.
    /// Returns where the rows are.
    pub(super) fn write(mut self, table: &mut Vec<u32>, marks: &mut Vec<Vec<u32>>) -> usize {
        let exits = |state: &State| &self.blocks[state.block].exits;
        // For each state, the one that each exit of its block leads to.
        let mut moves: Vec<Vec<usize>> = vec![Vec::new(); self.states.len()];
        // Each with the longest end of its path that is a state too.
        let mut open: VecDeque<(usize, Option<usize>)> =
            (0..self.blocks.len()).map(|state| (state, None)).collect();
        while let Some((state, shorter)) = open.pop_front() {
            let inherited = shorter.map(|shorter| self.states[shorter].elements.clone());
            self.states[state].elements.extend(inherited.into_iter().flatten());
            for (exit, &block) in exits(&self.states[state]).iter().enumerate() {
                let otherwise = shorter.map_or(block, |shorter| moves[shorter][exit]);
                let child = self.children.get(&(state, block)).copied();
                open.extend(child.map(|child| (child, Some(otherwise))));
                moves[state].push(child.unwrap_or(otherwise));
            }
        }
        let (start, mut next) = (table.len(), table.len() + self.blocks.len());
        let place = |moves: &Vec<usize>| {
            let length = 3 + 2 * moves.len();
            next += length;
            (next - length) as u32
        };
        let rows: Vec<u32> = moves.iter().map(place).collect();
        table.extend(&rows[..self.blocks.len()]);
        for (state, moves) in self.states.into_iter().zip(moves) {
            let exits = exits(&state);
            let is_eager = matches!(exits[..], [only] if self.blocks[only].is_eager);
            table.extend([marks.len() as u32, is_eager.into(), exits.len() as u32]);
            table.extend(
                exits.iter().zip(moves).flat_map(|(&block, state)| [block as u32, rows[state]]),
            );
            marks.push(state.elements);
        }
        start
    }
}
