//! Streams XML to a visitor, holding a batch of tags at a time and only the text that it asks for.
//!
//! No DTD is loaded, and no entity is expanded but the five of XML itself.

mod tokens;

use self::tokens::{Batch, Token, Tokenizer};
use crate::FormatError;
use crate::text::Text;

/// The reader of one kind of XML.
pub(crate) trait Visitor: Send {
    /// What it remembers of an element that is open.
    type Open: Copy + Send;

    /// The elements whose own text it wants.
    const TEXT_IN: &[&str] = &[];

    fn enter(
        &mut self,
        tag: Tag<'_>,
        parent: Option<Self::Open>,
    ) -> Result<Self::Open, FormatError>;

    /// Takes all the text between two tags.
    fn text(&mut self, _: Self::Open, _: &str) {}

    fn leave(&mut self, _: Self::Open) -> Result<(), FormatError> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tag<'a> {
    batch: &'a Batch,
    /// Where its name and then each attribute's name and value lie in the batch.
    parts: &'a [[u32; 2]],
    /// What is wrong with its attributes. That matters only if they are asked for.
    fault: Option<&'a FormatError>,
}

impl<'a> Tag<'a> {
    /// Its name, without a namespace.
    #[inline]
    pub(crate) fn name(self) -> &'a str {
        self.batch.part(self.parts[0])
    }

    /// The values of the attributes with these names, empty where one is missing.
    #[inline]
    pub(crate) fn attributes<const N: usize>(
        self,
        names: [&str; N],
    ) -> Result<[&'a str; N], FormatError> {
        let mut values = [""; N];
        for &[name, value] in self.parts[1..].as_chunks().0 {
            let name = self.batch.part(name);
            if let Some(place) = names.iter().position(|&wanted| wanted == name) {
                values[place] = self.batch.part(value);
            }
        }
        self.fault.map_or(Ok(values), |fault| Err(fault.clone()))
    }

    pub(crate) fn has(self, attribute: &str) -> bool {
        self.parts[1..].iter().step_by(2).any(|&name| self.batch.part(name) == attribute)
    }
}

/// The next batch is split into tokens while the visitor goes through this one.
pub(crate) fn walk<V: Visitor>(text: &mut Text, visitor: &mut V) -> Result<(), FormatError> {
    let file = text.name().to_owned();
    let (mut tokenizer, mut open) = (Tokenizer::new(text, V::TEXT_IN), Vec::new());
    let mut visit =
        |batch: &Batch| visit(batch, visitor, &mut open).map_err(|error| error.of(&file));
    let (mut batch, mut next) = (Batch::default(), Batch::default());
    if tokenizer.fill(&mut batch)? {
        // On a thread of the pool, each step starts without a hand-over.
        rayon::scope(|_| {
            loop {
                let (more, visited) = rayon::join(|| tokenizer.fill(&mut next), || visit(&batch));
                std::mem::swap(&mut batch, &mut next);
                if !visited.and(more)? {
                    return Ok::<(), FormatError>(());
                }
            }
        })?;
    }
    visit(&batch)
}

fn visit<V: Visitor>(
    batch: &Batch,
    visitor: &mut V,
    open: &mut Vec<V::Open>,
) -> Result<(), FormatError> {
    for token in &batch.tokens {
        match token {
            Token::Open(parts, fault) => {
                let tag = Tag {
                    batch,
                    parts: &batch.parts[parts.start as usize..parts.end as usize],
                    fault: fault.as_deref(),
                };
                open.push(visitor.enter(tag, open.last().copied())?);
            }
            Token::Text(text) => {
                open.last().into_iter().for_each(|&open| visitor.text(open, batch.part(*text)));
            }
            Token::Close => open.pop().map_or(Ok(()), |closed| visitor.leave(closed))?,
        }
    }
    Ok(())
}
