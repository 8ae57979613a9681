//! A report as one file that asks the network for nothing.

use std::io::{self, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Block, Page, Tests, numeric_columns};
use crate::escaped;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

fn table(out: &mut impl Write, rows: &[Vec<String>]) -> io::Result<()> {
    let numeric = numeric_columns(rows);
    write!(out, r#"<div class="wide" tabindex="0" role="group" aria-label="Table"><table>"#)?;
    for (number, row) in rows.iter().enumerate() {
        let tag = if number == 0 { "th" } else { "td" };
        write!(out, "<tr>")?;
        for (cell, &is_numeric) in row.iter().zip(&numeric) {
            write!(
                out,
                "<{tag}{}>{}</{tag}>",
                if is_numeric { r#" class="n""# } else { "" },
                escaped(cell)
            )?;
        }
        writeln!(out, "</tr>")?;
    }
    write!(out, "</table></div>")
}

/// Packed, they take a tenth of the room, and no name can end the element that holds them.
fn tests(out: &mut impl Write, tests: &Tests) -> io::Result<()> {
    write!(
        out,
        r#"{}<script id="packed" type="application/octet-stream">"#,
        include_str!("tests.html")
    )?;
    let mut packed = GzEncoder::new(EncoderWriter::new(&mut *out, &STANDARD), Compression::new(2));
    packed.write_all(&serde_json::to_vec(tests)?)?;
    packed.finish()?.finish()?;
    write!(out, r#"</script><script type="module">{}</script>"#, include_str!("tests.js"))
}

fn block(out: &mut impl Write, block: &Block) -> io::Result<()> {
    match block {
        Block::Heading(text) => write!(out, "<h2>{}</h2>", escaped(text)),
        Block::Text(text) => write!(out, "<p>{}</p>", escaped(text)),
        Block::Conclusion(text) => write!(out, r#"<p class="conclusion">{}</p>"#, escaped(text)),
        Block::Headlines(all) => {
            write!(out, r#"<ul class="headlines">"#)?;
            all.iter().try_for_each(|(figure, meaning)| {
                write!(out, "<li><b>{}</b> {}</li>", escaped(figure), escaped(meaning))
            })?;
            write!(out, "</ul>")
        }
        Block::Table(rows) => table(out, rows),
        Block::Figures(all) => {
            write!(out, r#"<div class="figures">"#)?;
            all.iter().try_for_each(|figure| {
                write!(
                    out,
                    "<figure><figcaption>{}</figcaption>{}</figure>",
                    escaped(&figure.title),
                    figure.svg
                )
            })?;
            write!(out, "</div>")
        }
        Block::Diagram(figure) => write!(
            out,
            r#"<figure class="wide" tabindex="0"><figcaption>{}</figcaption>{}</figure>"#,
            escaped(&figure.title),
            figure.svg
        ),
        Block::Diffs(all) => all.iter().try_for_each(|(title, text)| {
            write!(
                out,
                r#"<figure class="diff"><figcaption>{}</figcaption><pre>"#,
                escaped(title)
            )?;
            for line in text.lines() {
                let tag = if line.starts_with('-') { "del" } else { "ins" };
                write!(out, "<{tag}>{}</{tag}>", escaped(line))?;
            }
            write!(out, "</pre></figure>")
        }),
        Block::Budget(curves) => write!(
            out,
            r#"<p class="budget"><label>Budget <input id="budget" type="range" min="1" max="100" value="10" data-curves="{}"></label> <output id="caught" for="budget"></output></p><script type="module">{}</script>"#,
            escaped(&serde_json::to_string(curves)?),
            include_str!("budget.js")
        ),
        Block::Tests(all) => tests(out, all),
    }
}

impl Page {
    /// Writes it whole.
    pub fn write_html(&self, out: &mut impl Write) -> io::Result<()> {
        let title = escaped(&self.title);
        writeln!(
            out,
            r#"<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1"><meta http-equiv="Content-Security-Policy" content="{POLICY}"><link rel="icon" href="data:,"><title>{title}</title><style>{}</style></head><body><main><h1>{title}</h1>"#,
            include_str!("page.css")
        )?;
        self.blocks.iter().try_for_each(|each| block(out, each).and_then(|()| writeln!(out)))?;
        writeln!(
            out,
            "</main><footer>Written by failfirst {}</footer></body></html>",
            env!("CARGO_PKG_VERSION")
        )
    }
}
