//! Writes a unit with all its mutants in it. Each is a copy of a whole expression with the one change,
//! so it has the types and the meaning that the edited text would have.

use foldhash::{HashMap, HashSet};

use super::schema::{Schema, Way};
use super::sites::Shape;
use crate::compiler::{Owner, Place, Writer, literal};
use crate::syntax::{Declared, Function, Span};
use crate::text::Class;

/// An initializer is done again on the stack.
const LARGEST_LASTING: usize = 1 << 20;
/// The time to optimize a function grows faster than its size, so one with more mutants is not optimized.
const MOST_OPTIMIZED: usize = 600;
/// Each compiler ignores the other's word for it.
const UNOPTIMIZED: &str = "__attribute__((__optimize__(\"O0\"), __optnone__, __noinline__))";

/// Whether one of a site's mutants is to run; `__ff_k` then says which. Elsewhere it costs no call.
fn is_switched(mark: usize) -> String {
    format!("(__ff_choices[{mark}] && (__ff_k = __ff_at({mark})))")
}

pub(super) struct Switches<'a, 'w> {
    schema: &'a Schema<'a>,
    out: &'a mut Writer<'w>,
    /// The sites that have mutants, by the token before which they are written, outer ones first.
    starting: HashMap<usize, Vec<usize>>,
    /// Tokens that are written otherwise.
    respelled: HashMap<usize, &'static str>,
}

impl<'a, 'w> Switches<'a, 'w> {
    pub(super) fn new(schema: &'a Schema<'a>, out: &'a mut Writer<'w>) -> Self {
        let mut switches =
            Self { schema, out, starting: HashMap::default(), respelled: HashMap::default() };
        for (number, site) in
            schema.sites.iter().enumerate().filter(|(_, site)| !site.mutants.is_empty())
        {
            let place = if let Shape::Lasting(declared, end) = site.shape {
                let consts = &schema.program.variables[declared.variable].consts;
                switches.respelled.extend(consts.iter().map(|&token| (token, "")));
                end.unwrap_or(usize::MAX)
            } else {
                site.span.start
            };
            switches.starting.entry(place).or_default().push(number);
        }
        // A function with its mutants is too large to be copied into every caller.
        for function in schema.program.functions.iter().filter(|function| function.is_static) {
            let forced = (function.span.start..function.name)
                .filter(|&token| schema.unit.text(token).trim_matches('_') == "always_inline");
            switches.respelled.extend(forced.map(|token| (token, "__unused__")));
        }
        switches
    }

    /// The mutants of a site that are switched, each after its number there.
    fn choices(&self, site: usize) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let schema = self.schema;
        (1..)
            .zip(schema.sites[site].mutants.iter().copied())
            .filter(|&(_, mutant)| schema.found[mutant].way == Way::Switched)
    }

    pub(super) fn write(&mut self, place: &Place<'_>) {
        let (schema, functions) = (self.schema, &self.schema.program.functions);
        let marks = schema.mark_of_site(schema.sites.len());
        self.out.code(format_args!(
            "static unsigned __ff_choices[{marks}]; static unsigned char __ff_is_mutated[{}];",
            functions.len() + 1
        ));
        self.out.code(include_str!("runtime.c"));
        let (mut done, mutated) = (
            0,
            schema
                .found
                .iter()
                .flat_map(|found| &found.marks)
                .map(|&mark| (mark as usize).wrapping_sub(1)),
        );
        let mutated: HashSet<usize> =
            mutated.chain(schema.sites.iter().filter_map(|site| site.function)).collect();
        let mut sizes = vec![0; functions.len()];
        for site in &schema.sites {
            site.function.into_iter().for_each(|function| sizes[function] += site.mutants.len());
        }
        for (number, function) in
            functions.iter().enumerate().filter(|(number, _)| !schema.refused.contains(number))
        {
            let Ok(body) = &function.body else { continue };
            let head = function.span.start
                + usize::from(schema.unit.text(function.span.start) == "__extension__");
            self.copy(std::mem::replace(&mut done, body.span.end)..head);
            if sizes[number] > MOST_OPTIMIZED {
                self.out.code(UNOPTIMIZED);
            }
            self.copy(head..body.span.start);
            self.out.owner(Owner::Function(number));
            self.function(number, function, body.span.clone(), mutated.contains(&number));
            self.out.owner(Owner::Unit);
        }
        self.copy(done..schema.unit.tokens.len());

        let globals = self.starting.remove(&usize::MAX).unwrap_or_default();
        for &site in &globals {
            self.out.code(format_args!(
                "{UNOPTIMIZED} static void __ff_set{site}(void) {{ unsigned __ff_k;"
            ));
            self.site(site);
            self.out.code("}");
        }
        let mut all = Vec::new();
        for (number, site) in schema.sites.iter().enumerate() {
            let (mark, function) =
                (schema.mark_of_site(number), site.function.unwrap_or(functions.len()));
            for (choice, mutant) in self.choices(number) {
                all.push((schema.found[mutant].mutant.id(), mark, choice, function));
            }
        }
        all.sort_unstable();
        self.out.code("static const struct __ff_choice __ff_all[] = {");
        for (mutant, mark, choice, function) in &all {
            self.out.code(format_args!("{{{mutant}ull, {mark}, {choice}, {function}}},\n"));
        }
        let [control, marks] = [place.folders.control(0), place.folders.marks(0).join(&place.key)]
            .map(|path| literal(&path));
        self.out.code(format_args!(
            "{{0}}}}; __attribute__((__constructor__(101))) static void __ff_load(void) {{ __ff_start({control}, {marks}, __ff_all, {});", all.len()
        ));
        globals.iter().for_each(|site| self.out.code(format_args!("__ff_set{site}();")));
        self.out.code("}");
    }

    fn copy(&mut self, tokens: Span) {
        for token in tokens {
            match self.respelled.get(&token) {
                Some(spelling) => {
                    self.out.pragmas(token..token + 1);
                    self.out.code(spelling);
                }
                None => self.out.copy(token..token + 1),
            }
        }
    }

    fn count_round(&mut self, token: usize) {
        if self.schema.counters.binary_search(&token).is_ok() {
            self.out.code("if (__ff_round(), 0) ; else");
        }
    }

    /// It has its body twice, so that it runs at full speed while the mutant is elsewhere.
    fn function(&mut self, number: usize, function: &Function, body: Span, is_mutated: bool) {
        let unit = self.schema.unit;
        let can_be_copied = !body
            .clone()
            .any(|token| matches!(unit.text(token), "__label__" | "asm" | "__asm" | "__asm__"));
        self.out.code("{ __ff_round();");
        if is_mutated && can_be_copied {
            self.out.code(format_args!("if (!__ff_is_mutated[{number}])"));
        }
        if !is_mutated || can_be_copied {
            for token in body.clone() {
                self.count_round(token);
                let is_label = unit.text(token - 1) == "goto"
                    && unit.tokens[token].class == Class::Word
                    || [&function.labels, &function.addressed_labels]
                        .iter()
                        .any(|labels| labels.binary_search(&token).is_ok());
                if is_label && is_mutated {
                    self.out.code(format_args!("__ff_label_{}", unit.text(token)));
                } else {
                    self.copy(token..token + 1);
                }
            }
        }
        if is_mutated {
            self.out.code(format_args!(
                "{} {{ unsigned __ff_k; __ff_at({});",
                if can_be_copied { "else" } else { "" },
                1 + number
            ));
            let mut token = body.start;
            while token < body.end {
                self.count_round(token);
                let ends = self
                    .starting
                    .remove(&token)
                    .into_iter()
                    .flatten()
                    .filter_map(|site| self.site(site));
                token = ends.last().unwrap_or_else(|| {
                    self.copy(token..token + 1);
                    token + 1
                });
            }
            self.out.code("}");
        }
        self.out.code("}");
    }

    /// Returns the token at which to go on, if the site has taken the place of some.
    fn site(&mut self, number: usize) -> Option<usize> {
        let (site, mark) = (&self.schema.sites[number], self.schema.mark_of_site(number));
        let span = site.span.clone();
        self.out.owner(Owner::Site(number));
        let ask = format!("!{}", is_switched(mark));
        match site.shape {
            Shape::Statement => self.out.code(format_args!("if (!{ask}) ; else")),
            Shape::Lasting(declared, _) => self.initializer(number, declared),
            Shape::Return => {
                self.out.code(format_args!("{{ if ({ask})"));
                self.copy(span.clone());
                for (choice, mutant) in self.choices(number) {
                    self.out.code(format_args!("if (__ff_k == {choice})"));
                    self.mutated(number, mutant, &span, ["", ""]);
                }
                self.out.code("__builtin_unreachable(); }");
            }
            Shape::Effect => self.chain(number, &span, &ask, ["(void) (", ")"]),
            Shape::Test => self.chain(number, &span, &ask, ["!!(", ")"]),
            Shape::Number => self.chain(number, &span, &ask, self.widened(&span)),
            Shape::Value(name) => self.chain(
                number,
                &span,
                &ask,
                [&format!("(__typeof__({})) (", self.schema.unit.text(name)), ")"],
            ),
        }
        self.out.owner(site.function.map_or(Owner::Unit, Owner::Function));
        (!matches!(site.shape, Shape::Statement | Shape::Lasting(..))).then_some(span.end)
    }

    /// `?:` gives its arms one type, and would make an unsigned number of -1 beside `0xffffffff`.
    fn widened(&self, span: &Span) -> [&'static str; 2] {
        [
            "(",
            if self.schema.unit.tokens[span.clone()]
                .iter()
                .all(|token| matches!(token.class, Class::Number | Class::Mark))
            {
                ") + 0LL"
            } else {
                ")"
            },
        ]
    }

    fn mutated(&mut self, site: usize, mutant: usize, span: &Span, [open, close]: [&str; 2]) {
        self.out.owner(Owner::Mutant(site, mutant));
        self.out.code(open);
        for token in span.clone() {
            if self.schema.unit.origins[token].written == self.schema.spots[mutant] {
                self.out.code(self.schema.found[mutant].mutant.token());
            } else {
                self.out.token(token);
            }
        }
        self.out.code(close);
        self.out.owner(Owner::Site(site));
    }

    /// An expression that is the original or one of the mutants that change `span`.
    fn chain(&mut self, site: usize, span: &Span, is_original: &str, [open, close]: [&str; 2]) {
        let (schema, original) = (self.schema, |switches: &mut Self| {
            switches.out.code(open);
            switches.copy(span.clone());
            switches.out.code(close);
        });
        let spots: HashSet<_> =
            schema.unit.origins[span.clone()].iter().map(|origin| origin.written).collect();
        let choices: Vec<_> = self
            .choices(site)
            .filter(|&(_, mutant)| spots.contains(&schema.spots[mutant]))
            .collect();
        if choices.is_empty() && is_original.is_empty() {
            return self.copy(span.clone());
        }
        self.out.code("(");
        if !is_original.is_empty() {
            self.out.code(format_args!("{is_original} ?"));
            original(self);
            self.out.code(":");
        }
        for (choice, mutant) in choices {
            self.out.code(format_args!("__ff_k == {choice} ?"));
            self.mutated(site, mutant, span, [open, close]);
            self.out.code(":");
        }
        original(self);
        self.out.code(")");
    }

    /// The assertions refuse a variable that is still constant, too large, or one of each thread.
    fn initializer(&mut self, site: usize, declared: &Declared) {
        let name = self.schema.unit.text(declared.name);
        let is_on = is_switched(self.schema.mark_of_site(site));
        self.out.code(format_args!(
            "{{ static char __ff_is_set; static void *const __ff_object = (void *) &{name};
            _Static_assert(!__builtin_types_compatible_p(__typeof__(&{name}), const __typeof__({name}) *), \"\");
            _Static_assert(sizeof {name} <= {LARGEST_LASTING}, \"\");
            if ({is_on} && !__ff_is_set) {{ __typeof__({name}) __ff_new ="
        ));
        let mut done = declared.initializer.start;
        for value in &declared.values {
            self.copy(std::mem::replace(&mut done, value.span.end)..value.span.start);
            self.chain(site, &value.span, "", self.widened(&value.span));
        }
        self.copy(done..declared.initializer.end);
        self.out.code(format_args!("; __ff_is_set = 1; __builtin_memcpy(__ff_object, (void *) &__ff_new, sizeof {name}); }} }}"));
    }
}
