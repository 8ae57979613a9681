//! Follows the compiler's output through the user's files, one stretch between directives at a time.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::lex::{Class, Directive, Lexed, lex};
use super::macros::{Macros, Piece, agrees, likeness};
use super::{Files, Origin, Spot, Unit};

/// The line and the file's quoted name in `# 12 "name" 3`.
pub(super) fn marker<'a>(output: &'a [u8], directive: &Directive<'_>) -> Option<(u32, &'a [u8])> {
    let name = directive.tokens.get(1).filter(|name| name.class == Class::Quoted)?;
    Some((
        directive.word(0).parse().ok()?,
        output.get(name.start as usize + 1..name.end as usize - 1)?,
    ))
}

/// Tokens of the output that come from the code between two directives of one file.
struct Stretch {
    file: u32,
    /// How many directives of the file come before it.
    number: usize,
    tokens: Range<usize>,
}

impl<'a> Unit<'a> {
    pub(crate) fn new(output: &'a [u8], lexed: &'a Lexed<'a>, files: &'a Files) -> Self {
        let texts: Vec<Lexed<'a>> = files.sources.iter().map(|source| lex(&source.bytes)).collect();
        let mut unit = Self {
            output,
            tokens: &lexed.tokens,
            sources: &files.sources,
            origins: vec![Origin::default(); lexed.tokens.len()],
            pragmas: Vec::new(),
            consumed: foldhash::HashSet::default(),
        };
        let (mut macros, mut open) = (Macros::default(), None::<Stretch>);
        // A line of the output plus `shift` is a line of `file`.
        let (mut file, mut shift, mut done) = (None::<u32>, 0_u32, 0);
        for directive in lexed.directives.iter().map(Some).chain([None]) {
            let end = directive.map_or(lexed.tokens.len(), |directive| directive.place);
            for token in std::mem::replace(&mut done, end)..end {
                let Some(file) = file else { break };
                let line = lexed.tokens[token].line.wrapping_add(shift);
                let shown = files.sources[file as usize].line_start(line);
                unit.origins[token] = Origin { file: Some(file), shown, ..Origin::default() };
                let number = texts[file as usize]
                    .directives
                    .partition_point(|before| before.lines.start < line);
                let has_ended = |open: &mut Stretch| {
                    (open.file, open.number, open.tokens.end) != (file, number, token)
                };
                unit.trace(open.take_if(has_ended), &texts, &mut macros);
                open.get_or_insert(Stretch { file, number, tokens: token..token }).tokens.end += 1;
            }
            let Some(directive) = directive else { break };
            if let Some((line, name)) = marker(output, directive) {
                (file, shift) = (files.numbers[name], line.wrapping_sub(directive.lines.end));
                // A file that is included twice in a row gives two stretches.
                if matches!(directive.word(2), "1" | "2") {
                    unit.trace(open.take(), &texts, &mut macros);
                }
            } else if let ("define" | "undef", name) = (directive.word(0), directive.word(1)) {
                unit.trace(open.take(), &texts, &mut macros);
                let written = file.and_then(|file| {
                    let (line, all) = (
                        directive.lines.start.wrapping_add(shift),
                        &texts[file as usize].directives,
                    );
                    let near = all.get(all.partition_point(|before| before.lines.end <= line))?;
                    (near.word(1) == name).then_some((file, near))
                });
                if directive.word(0) == "define" {
                    macros.define(directive, written);
                } else {
                    macros.undefine(name);
                }
            } else if let [first, .., last] = directive.tokens[..] {
                unit.pragmas.push((end, first.start as usize..last.end as usize));
            }
        }
        unit.trace(open, &texts, &mut macros);
        for directive in texts.iter().flat_map(|text| &text.directives) {
            if matches!(directive.word(0), "if" | "elif") {
                macros.test(&directive.tokens[1..]);
            }
        }
        unit.consumed = macros.consumed;
        unit
    }

    fn trace<'t>(
        &mut self,
        stretch: Option<Stretch>,
        texts: &'t [Lexed<'t>],
        macros: &mut Macros<'t>,
    ) {
        let Some(Stretch { file, number, tokens }) = stretch else { return };
        let text = &texts[file as usize];
        let start = number.checked_sub(1).map_or(0, |before| text.directives[before].place);
        let end = text.directives.get(number).map_or(text.tokens.len(), |after| after.place);
        let written = text.tokens[start..end].iter().map(|token| {
            let (written, call) = (Some(Spot::of(file, token)), (token.start, token.end));
            Piece::new(
                token.text,
                Origin { file: Some(file), shown: token.start, call, written, ..Origin::default() },
            )
        });
        let pieces = macros.expand(written.collect());
        let (actual, origins) = (&self.tokens[tokens.clone()], &mut self.origins[tokens]);
        if pieces.len() == actual.len()
            && pieces.iter().zip(actual).all(|(piece, token)| agrees(piece, token))
        {
            origins.iter_mut().zip(pieces).for_each(|(origin, piece)| *origin = piece.origin);
            return;
        }
        // `_Pragma`, or a directive among a macro's arguments. What differs keeps only its line.
        let mut input = InternedInput::default();
        input.update_before(pieces.iter().map(|piece| likeness(&piece.text)));
        input.update_after(actual.iter().map(|token| likeness(token.text)));
        let diff = Diff::compute(Algorithm::Myers, &input);
        let kept = (0..).zip(&pieces).filter(|&(number, _)| !diff.is_removed(number));
        for ((_, origin), (_, piece)) in
            (0..).zip(origins).filter(|&(number, _)| !diff.is_added(number)).zip(kept)
        {
            *origin = piece.origin;
        }
    }
}
