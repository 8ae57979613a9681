//! A compiler's command line, in the syntax that GCC and Clang share.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The options whose value may be the next argument.
const WITH_VALUE: &str = "-o -x -I -D -U -L -l -B -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem -iquote \
    -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -Xlinker -Xassembler -Xpreprocessor -Xclang \
    -mllvm -arch -target -framework -aux-info -dumpbase -dumpdir --param --sysroot -specs";

#[derive(Debug)]
enum Argument {
    /// A C file, and the `-x` that holds for it.
    Source(PathBuf, OsString),
    OtherInput(OsString),
    /// With its value, if that is separate.
    Option(Vec<OsString>),
}

#[derive(Debug)]
pub(super) struct Arguments {
    all: Vec<Argument>,
    output: Option<PathBuf>,
}

fn name(option: &[OsString]) -> &str {
    option[0].to_str().unwrap_or_default()
}

fn is_for_dependencies(name: &str) -> bool {
    name.starts_with("-M") || name.starts_with("-Wp,-M")
}

impl Arguments {
    pub(super) fn new(words: &[OsString]) -> Self {
        let (mut all, mut output, mut language) = (Vec::new(), None, OsString::from("none"));
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            all.push(if text.starts_with(['-', '@']) && text != "-" {
                let separate = WITH_VALUE
                    .split_whitespace()
                    .any(|name| name == text)
                    .then(|| words.next())
                    .flatten();
                let value = || separate.clone().unwrap_or_else(|| text[2..].into());
                match text.get(..2) {
                    Some("-o") => output = Some(value().into()),
                    Some("-x") => language = value(),
                    _ => {}
                }
                Argument::Option([word].into_iter().chain(separate).collect())
            } else if text != "-"
                && (language == "c"
                    || language == "none" && Path::new(&word).extension() == Some("c".as_ref()))
            {
                Argument::Source(word.into(), language.clone())
            } else {
                Argument::OtherInput(word)
            });
        }
        Self { all, output }
    }

    fn options(&self) -> impl Iterator<Item = &[OsString]> {
        self.all.iter().filter_map(|argument| {
            if let Argument::Option(words) = argument { Some(&words[..]) } else { None }
        })
    }

    fn has(&self, names: &[&str]) -> bool {
        self.options().any(|option| names.contains(&name(option)))
    }

    /// The C files that become machine code.
    pub(super) fn sources(&self) -> Vec<&Path> {
        let is_compiled = !self.has(&["-E", "-M", "-MM", "-fsyntax-only", "-###"]);
        let sources = self.all.iter().filter_map(|argument| {
            if let Argument::Source(path, _) = argument { Some(&**path) } else { None }
        });
        sources.filter(|_| is_compiled).collect()
    }

    pub(super) fn writes_dependencies(&self) -> bool {
        self.options().any(|option| is_for_dependencies(name(option)))
    }

    /// Whether the program will reserve far more memory than it uses.
    pub(super) fn has_shadow_memory(&self) -> bool {
        let mut sanitizers = self
            .options()
            .filter_map(|option| name(option).strip_prefix("-fsanitize="))
            .flat_map(|list| list.split(','));
        sanitizers.any(|sanitizer| {
            sanitizer.ends_with("address") || matches!(sanitizer, "thread" | "memory" | "leak")
        })
    }

    /// The options that say what the code means, with every warning off.
    pub(super) fn meaning(&self) -> impl Iterator<Item = &OsStr> {
        let is_kept = |option: &&[OsString]| {
            let starts = [
                "-o",
                "-x",
                "-Werror",
                "-pedantic",
                "-Wfatal",
                "-fdiagnostics",
                "-fmax-errors",
                "-save-temps",
            ];
            !starts.iter().any(|start| name(option).starts_with(start))
                && !is_for_dependencies(name(option))
                && !matches!(name(option), "-c" | "-S" | "-P" | "-C" | "-CC")
        };
        self.options()
            .filter(is_kept)
            .flatten()
            .map(OsString::as_os_str)
            .chain(super::LENIENT.map(OsStr::new))
    }

    /// The option that stops before linking, and the file that a source then becomes.
    pub(super) fn product(&self, source: &Path) -> Option<(&'static str, PathBuf)> {
        let (stage, ending) =
            [("-S", "s"), ("-c", "o")].into_iter().find(|(stage, _)| self.has(&[stage]))?;
        let named_after_source = || Some(Path::new(source.file_name()?).with_extension(ending));
        Some((stage, self.output.clone().or_else(named_after_source)?))
    }

    /// What is left to do once some sources have been compiled to these files, if anything.
    pub(super) fn rest(&self, compiled: &[(&Path, PathBuf)]) -> Option<Vec<OsString>> {
        let (mut words, mut has_input) = (Vec::new(), false);
        for argument in &self.all {
            match argument {
                Argument::Option(option) => {
                    words.extend(option.iter().cloned());
                    continue;
                }
                Argument::OtherInput(word) => words.push(word.clone()),
                Argument::Source(path, language) => {
                    match compiled.iter().find(|(source, _)| source == path) {
                        None => words.push(path.into()),
                        Some(_) if self.has(&["-c", "-S"]) => continue,
                        Some((_, object)) if language == "none" => words.push(object.into()),
                        Some((_, object)) => {
                            words.extend(["-xnone".into(), object.into(), "-xc".into()]);
                        }
                    }
                }
            }
            has_input = true;
        }
        has_input.then_some(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_told_from_values_and_replaced_by_their_objects() {
        let parse =
            |line: &str| Arguments::new(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        let link = parse("-include x.c -MF d.c -Werror a.c -x c b.inc -xnone c.o -oout -lm");
        assert_eq!(link.sources(), ["a.c", "b.inc"].map(Path::new));
        assert!(link.meaning().take(3).eq(["-include", "x.c", "-lm"]));
        let rest =
            link.rest(&[("a.c".as_ref(), "1.o".into()), ("b.inc".as_ref(), "2.o".into())]).unwrap();
        assert_eq!(rest[5..].join(" ".as_ref()), "1.o -x c -xnone 2.o -xc -xnone c.o -oout -lm");
        assert_eq!(parse("-c src/a.c").product("src/a.c".as_ref()), Some(("-c", "a.o".into())));
        assert_eq!(parse("-c a.c").rest(&[("a.c".as_ref(), "a.o".into())]), None);
        assert_eq!(parse("-MM a.c").sources(), [] as [&Path; 0]);
    }
}
