//! The words and tables of a report, as a CI job's page shows them.

use failfirst_core::words::markdown as plain;

use super::{Block, Page, numeric_columns};

/// GitHub takes a summary of at most 1 MB.
const MOST_DIFFS: usize = 30;

fn table(rows: &[Vec<String>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let mut lines: Vec<String> =
        rows.iter().map(|row| line(row.iter().map(|cell| plain(cell)).collect())).collect();
    lines.insert(
        1,
        line(
            numeric_columns(rows)
                .into_iter()
                .map(|is_numeric| if is_numeric { "--:" } else { "---" }.into())
                .collect(),
        ),
    );
    lines.join("\n")
}

fn diff((title, text): &(String, String)) -> String {
    let fence =
        "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{}\n\n{fence}diff\n{text}{fence}", plain(title))
}

impl Page {
    /// Pictures, and what needs a script, are left out.
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("## {}", plain(&self.title))];
        for (number, block) in self.blocks.iter().enumerate() {
            match block {
                Block::Heading(_)
                    if matches!(
                        self.blocks.get(number + 1),
                        Some(Block::Tests(_) | Block::Figures(_) | Block::Diagram(_))
                    ) => {}
                Block::Heading(text) => parts.push(format!("### {}", plain(text))),
                Block::Text(text) => parts.push(plain(text)),
                Block::Conclusion(text) => parts.push(format!("**{}**", plain(text))),
                Block::Headlines(all) => parts.push(
                    all.iter()
                        .map(|(figure, meaning)| {
                            format!("- **{}** {}", plain(figure), plain(meaning))
                        })
                        .collect::<Vec<_>>()
                        .join("\n"),
                ),
                Block::Table(rows) => parts.push(table(rows)),
                Block::Diffs(all) => {
                    parts.extend(all.iter().take(MOST_DIFFS).map(diff));
                    parts.extend(
                        (all.len() > MOST_DIFFS)
                            .then(|| format!("And {} more.", all.len() - MOST_DIFFS)),
                    );
                }
                Block::Figures(_) | Block::Diagram(_) | Block::Budget(_) | Block::Tests(_) => {}
            }
        }
        parts.join("\n\n") + "\n"
    }
}
