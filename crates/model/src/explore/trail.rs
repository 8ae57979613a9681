//! The steps of a test, shared with all that begin alike.

use std::rc::Rc;

use super::Stimulus;

#[derive(Clone, Default)]
pub(crate) struct Trail(Option<Rc<Link>>);

struct Link {
    before: Trail,
    last: Stimulus,
    length: usize,
}

impl Trail {
    pub(crate) fn then(&self, last: Stimulus) -> Self {
        let length = self
            .0
            .as_ref()
            .map_or(usize::from(!last.is_start() || !last.inputs.is_empty()), |link| {
                link.length + 1
            });
        Self(Some(Rc::new(Link { before: self.clone(), last, length })))
    }

    /// A start that sets nothing is no step.
    pub(crate) fn length(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    pub(crate) fn steps(&self) -> Vec<Stimulus> {
        let back = std::iter::successors(self.0.as_ref(), |link| link.before.0.as_ref());
        let mut steps: Vec<Stimulus> = back.map(|link| link.last.clone()).collect();
        steps.reverse();
        steps
    }
}

impl Drop for Link {
    /// Link by link, since a long trail would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.before.0.take();
        while let Some(mut link) = next.and_then(Rc::into_inner) {
            next = link.before.0.take();
        }
    }
}
