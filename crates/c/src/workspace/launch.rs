//! Turns a shell line into a process with limits.

use std::path::Path;
use std::process::{Child, Command};

use super::process::Limits;

/// A word that the shell takes as it is.
pub(crate) fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub(super) fn shell(line: &str, limits: &Limits) -> Command {
    let memory = limits.memory_megabytes.map(|megabytes| format!("ulimit -d {};", megabytes << 10));
    let files = limits.file_megabytes.map(|megabytes| format!("ulimit -f {};", megabytes << 11));
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!(
        "{{ ulimit -c 0;{}{} }} 2>&-; {line}",
        memory.unwrap_or_default(),
        files.unwrap_or_default()
    ));
    command
}

/// The words of a line that has nothing for a shell to do but split it.
fn plain_words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in line.chars() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '\'' | '"') => (quote, word) = (Some(letter), word.or(Some(String::new()))),
            (None, ' ') => words.extend(word.take()),
            (Some('"'), '$' | '`' | '\\') => return None,
            (None, _) if !letter.is_alphanumeric() && !"_-+./:,@%=".contains(letter) => {
                return None;
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    (quote.is_none()
        && words.first().is_some_and(|first| first.contains('/') && !first.contains('=')))
    .then_some(words)
}

/// Starting a shell takes as long as a short test. Only Linux lets us limit a process without one.
pub(super) fn direct(line: &str, folder: &Path) -> Option<Command> {
    let words = plain_words(line).filter(|_| cfg!(target_os = "linux"))?;
    let mut command = Command::new(folder.join(&words[0]));
    std::os::unix::process::CommandExt::arg0(&mut command, &words[0]).args(&words[1..]);
    Some(command)
}

/// For what has no runtime to limit it, such as a script. As a rule it is still being loaded.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "the shell has done it"))]
pub(super) fn limit(child: &Child, limits: &Limits) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, Resource, Rlimit, prlimit};
        let all = [
            (Resource::Core, Some(0)),
            (Resource::Data, limits.memory_megabytes),
            (Resource::Fsize, limits.file_megabytes),
        ];
        for (resource, bytes) in all
            .into_iter()
            .filter_map(|(resource, megabytes)| Some((resource, Some(megabytes? << 20))))
        {
            _ = prlimit(
                Some(Pid::from_child(child)),
                resource,
                Rlimit { current: bytes, maximum: bytes },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::plain_words;

    #[test]
    fn only_lines_that_need_no_shell_are_split() {
        assert_eq!(
            plain_words("./a  -x=1 '' 'b $c'\"d'\"").unwrap(),
            ["./a", "-x=1", "", "b $cd'"]
        );
        for line in [
            "echo a",
            "A=/b ./c",
            "./a *",
            "./a \"$B\"",
            "./a <b",
            "./a ~",
            "./a #b",
            "./a 'b",
            "./a\\ b",
        ] {
            assert_eq!(plain_words(line), None, "{line}");
        }
    }
}
