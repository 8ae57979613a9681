//! Numbers as people say them, and text that stays text.

/// `1 test`, `1,200 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "matrix") => format!("{} matrices", grouped(count)),
        _ => format!("{} {noun}s", grouped(count)),
    }
}

/// `1,200`.
pub fn grouped(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `99.9%`. It is rounded down, so that 100% means all.
pub fn percent(share: Option<f64>) -> String {
    share.map_or("undefined".into(), |share| {
        format!("{:.1}%", (1000.0 * share + 1e-9).floor() / 10.0)
    })
}

/// A p-value: `0.012`, `<0.001`.
pub fn chance(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}

/// A span of time in the unit that suits it: `0.4 ms`, `35 ms`, `2.1 s`, `3 min 5 s`, `2 h 10 min`.
pub fn duration(seconds: f64) -> String {
    let (whole, minutes) = (seconds.round(), (seconds / 60.0).round());
    match seconds {
        ..0.009_95 => format!("{:.1} ms", seconds * 1e3),
        ..0.999_5 => format!("{:.0} ms", seconds * 1e3),
        ..59.95 => format!("{seconds:.1} s"),
        ..3599.5 => format!("{} min {} s", whole.div_euclid(60.0), whole % 60.0),
        _ => format!("{} h {} min", minutes.div_euclid(60.0), minutes % 60.0),
    }
}

/// Text that Markdown shows as it is, on one line, and with no link or mention made of it.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\n' => escaped.push_str("<br>"),
            '\r' => {}
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '>' | '@' => {
                escaped.extend(['\\', letter]);
            }
            _ => escaped.push(if letter.is_control() { ' ' } else { letter }),
        }
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_shows_a_full_unit() {
        let shown = [0.0004, 0.035, 0.9999, 59.99, 119.7, 7199.0].map(duration);
        assert_eq!(shown, ["0.4 ms", "35 ms", "1.0 s", "1 min 0 s", "2 min 0 s", "2 h 0 min"]);
        assert_eq!(counted(1_002_030, "test"), "1,002,030 tests");
    }
}
