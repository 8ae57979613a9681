//! A sheet's prerequisites: `10, 11` is both, `1 / 2` is either, and `17!` is used up.

use failfirst_core::{Choice, Cycle, Need, Prerequisites};
use foldhash::HashMap;

use super::values::one_spaced;
use super::{Field, Sheet};
use crate::FormatError;
use crate::words::is_no_value;

const ALL_OF: [&str; 6] = [",", ";", "\n", "&", "+", " and "];
const ONE_OF: [&str; 3] = ["/", "|", " or "];
/// The most separators that a name may hold and still be recognised in a list.
const LONGEST_NAME: usize = 8;

/// Tests by number and by name; `None` where several have one.
pub(super) struct References {
    numbers: HashMap<String, Option<usize>>,
    names: HashMap<String, Option<usize>>,
}

/// Without case, and `7` for `#07` or `7.0`.
fn key(reference: &str) -> String {
    let key = one_spaced(reference.trim()).to_lowercase();
    let number = key.trim_start_matches('#').trim().parse::<f64>().ok();
    number
        .filter(|number| number.fract() == 0.0 && *number < 1e15)
        .map_or(key, |number| number.to_string())
}

impl References {
    pub(super) fn of(sheet: &Sheet) -> Self {
        let index = |column: Option<usize>| {
            let mut tests = HashMap::default();
            for (test, row) in sheet.own_rows().enumerate() {
                let cell = column
                    .map(|column| sheet.grid.cell(row, column))
                    .filter(|cell| !cell.is_empty());
                if let Some(cell) = cell {
                    tests
                        .entry(key(cell))
                        .and_modify(|shared| *shared = None)
                        .or_insert(Some(test));
                }
            }
            tests
        };
        let numbers = index(sheet.header.columns.get(&Field::Number).map(|column| column.place));
        Self { numbers, names: index(sheet.header.names().map(|column| column.place)) }
    }

    /// `None` if no test is called so, and an error if several are.
    fn find(&self, reference: &str) -> Option<Result<Need, String>> {
        let reference = reference.trim();
        let bare = reference.trim_matches(['(', ')', ' ']);
        [
            reference,
            reference.trim_start_matches('('),
            reference.strip_suffix(')').unwrap_or(bare),
            bare,
        ]
        .into_iter()
        .find_map(|reference| {
            let spellings =
                [Some((reference, false)), reference.strip_suffix('!').map(|plain| (plain, true))];
            spellings.into_iter().flatten().find_map(|(name, uses_up)| {
                let key = key(name);
                let test = self.numbers.get(&key).or_else(|| self.names.get(&key))?;
                Some(
                    test.map(|test| Need { test, uses_up })
                        .ok_or_else(|| format!("names `{name}`, which several tests have")),
                )
            })
        })
    }

    /// The error says what is wrong with the cell.
    pub(super) fn read(&self, cell: &str) -> Result<Vec<Choice>, String> {
        // Each piece's start and end, and whether it is an alternative to the one before.
        let (mut pieces, mut start, mut is_alternative) = (Vec::new(), 0, false);
        for (at, _) in cell.char_indices() {
            let starts_with = |mark: &&&str| {
                cell.get(at..at + mark.len()).is_some_and(|text| text.eq_ignore_ascii_case(mark))
            };
            if let Some(mark) =
                ALL_OF.iter().chain(&ONE_OF).find(starts_with).filter(|_| at >= start)
            {
                pieces.push((start, at, is_alternative));
                (start, is_alternative) = (at + mark.len(), ONE_OF.contains(mark));
            }
        }
        pieces.push((start, cell.len(), is_alternative));

        let (mut choices, mut next, mut depth) = (Vec::<Choice>::new(), 0, 0);
        while let Some(&(start, end, is_alternative)) = pieces.get(next) {
            // A name may hold separators, so the longest that fits is taken.
            let longest = (next..pieces.len().min(next + LONGEST_NAME))
                .rev()
                .find_map(|last| Some((last, self.find(&cell[start..pieces[last].1])?)));
            let piece = cell[start..end].trim();
            if depth > 0 && !is_alternative && pieces.iter().any(|piece| piece.2) {
                return Err("has a choice between groups, which cannot be planned".into());
            }
            let last = longest.as_ref().map_or(next, |(last, _)| *last);
            let taken = &cell[start..pieces[last].1];
            depth = (depth + taken.matches('(').count()).saturating_sub(taken.matches(')').count());
            next = last + 1;
            match (longest, choices.last_mut()) {
                (Some((_, need)), Some(choice)) if is_alternative => choice.push(need?),
                (Some((_, need)), _) => choices.push(vec![need?]),
                (None, _) => {
                    let words: Option<Vec<_>> =
                        piece.split_whitespace().map(|word| self.find(word)?.ok()).collect();
                    let is_choice = is_alternative || pieces.get(next).is_some_and(|piece| piece.2);
                    let needs =
                        words.filter(|words| words.is_empty() || !is_choice).ok_or_else(|| {
                            format!("names `{piece}`, which is no test's number or name")
                        })?;
                    choices.extend(needs.into_iter().map(|need| vec![need]));
                }
            }
        }
        Ok(choices)
    }
}

impl Sheet {
    /// What must run before each test.
    pub fn prerequisites(&self) -> Result<Prerequisites, FormatError> {
        let Some(column) = self.column(Field::Prerequisites) else {
            return Ok(Prerequisites::default());
        };
        let references = std::cell::LazyCell::new(|| References::of(self));
        let read = |row: usize| {
            match self.grid.cell(row, column.place) {
            cell if is_no_value(cell) || cell.eq_ignore_ascii_case("no") => Ok(Vec::new()),
            cell => references.read(cell).map_err(|problem| {
                let was_converted = cell.starts_with(|first: char| first.is_ascii_digit()) && cell.contains(['.', '-', ':']);
                let help = if was_converted {
                    "the spreadsheet may have made a date or a decimal of it; format the column as text, and type it again"
                } else {
                    "write numbers or names of tests: `10, 11` for both, `1 / 2` for either, `17!` for one that is used up"
                };
                self.cell_error(row, column, &problem, help)
            }),
        }
        };
        Prerequisites::new(self.own_rows().map(read).collect::<Result<_, _>>()?).map_err(
            |Cycle(tests)| {
                let named = |&test: &usize| {
                    format!(
                        "`{}` ({})",
                        self.tests.id(failfirst_core::TestId(test as u32)),
                        self.grid.place(self.rows[test].start)
                    )
                };
                let mut names: Vec<String> = tests.iter().take(20).map(named).collect();
                names.extend((tests.len() > 20).then(|| format!("{} more", tests.len() - 20)));
                names.push(named(&tests[0]));
                let problem = format!(
                    "the prerequisites form a cycle: {} needs {}",
                    names[0],
                    names[1..].join(", which needs ")
                );
                self.grid
                    .error(self.rows[tests[0]].start, problem)
                    .of(&self.file)
                    .help("remove one of them")
            },
        )
    }
}
