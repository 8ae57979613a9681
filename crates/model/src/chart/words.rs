//! The parts of a chart as text.

use super::{Action, Chart, Expr, Op, Role, Transition, Trigger, Unary};

const UNITS: [(i32, &[&str]); 4] = [
    (3_600_000, &["h", "hour", "hours"]),
    (60_000, &["min", "m", "mins", "minute", "minutes"]),
    (1000, &["s", "sec", "secs", "second", "seconds"]),
    (1, &["ms", "msec", "millisecond", "milliseconds", ""]),
];
const TIGHTEST: u8 = 11;

/// Of such as `500`, `1.5s` or `2 minutes`, from a millisecond to 24 days.
pub(crate) fn millis_of(text: &str) -> Option<i32> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (size, _) = UNITS.iter().find(|(_, names)| names.contains(&unit))?;
    let millis =
        (number.trim_end_matches([' ', ',']).parse::<f64>().ok()? * f64::from(*size)).round();
    (1.0..f64::from(i32::MAX)).contains(&millis).then_some(millis as i32)
}

pub(crate) fn duration_in_words(millis: i32) -> String {
    let (size, names) = UNITS.iter().find(|(size, _)| millis % size == 0).unwrap_or(&UNITS[3]);
    format!("{} {}", millis / size, names[0])
}

impl Chart {
    /// Such as `idle --start [n > 0] / beep()--> busy`.
    pub fn describe(&self, transition: usize) -> String {
        self.arrow_in_words(&self.transitions[transition])
    }

    pub(crate) fn arrow_in_words(&self, transition: &Transition) -> String {
        let (source, label) = (&self.vertices[transition.source].name, self.label(transition));
        if transition.targets.is_empty() {
            return format!("{source}: {label}");
        }
        format!("{source} --{label}--> {}", self.list(transition.targets.iter().copied()))
    }

    pub(crate) fn list(&self, vertices: impl Iterator<Item = usize>) -> String {
        vertices.map(|vertex| &*self.vertices[vertex].name).collect::<Vec<_>>().join(", ")
    }

    /// As `trigger [guard] / actions`.
    pub fn label(&self, transition: &Transition) -> String {
        let Transition { trigger, guard, actions, caption, is_else, .. } = transition;
        let guard = guard.as_ref().map(|guard| self.expr_in_words(guard, 0));
        let parts = [
            caption.clone(),
            trigger.in_words(),
            guard
                .or(is_else.then(|| "else".into()))
                .map_or_else(String::new, |text| format!("[{text}]")),
            if actions.is_empty() {
                String::new()
            } else {
                format!("/ {}", self.script_in_words(actions))
            },
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// A line for what a state does on entry, and one for its exit.
    pub fn behaviours(&self, vertex: usize) -> Vec<String> {
        let scripts =
            [("entry", &self.vertices[vertex].entry), ("exit", &self.vertices[vertex].exit)];
        let scripts = scripts.into_iter().filter(|(_, script)| !script.is_empty());
        scripts.map(|(when, script)| format!("{when} / {}", self.script_in_words(script))).collect()
    }

    /// What a test can set.
    pub fn inputs(&self) -> Vec<&str> {
        self.names.iter().filter(|name| name.role == Role::Input).map(|name| &*name.text).collect()
    }

    /// The variables and calls that a test can see.
    pub fn outputs(&self) -> Vec<&str> {
        let variables = self.names.iter().filter(|name| name.role == Role::Output);
        variables.map(|name| &*name.text).chain(self.calls.iter().map(String::as_str)).collect()
    }

    /// What a test can send.
    pub fn external_events(&self) -> Vec<&str> {
        self.events.iter().filter(|event| event.is_external).map(|event| &*event.name).collect()
    }

    pub(crate) fn script_in_words(&self, script: &[Action]) -> String {
        script.iter().map(|action| self.action_in_words(action)).collect::<Vec<_>>().join("; ")
    }

    pub(crate) fn action_in_words(&self, action: &Action) -> String {
        let expr = |expr| self.expr_in_words(expr, 0);
        let event = |event: usize| &self.events[event].name;
        match action {
            Action::Assign(name, value) => format!("{} = {}", self.names[*name].text, expr(value)),
            Action::Emit(call, None) => self.calls[*call].clone(),
            Action::Emit(call, Some(arguments)) => {
                format!(
                    "{}({})",
                    self.calls[*call],
                    arguments.iter().map(expr).collect::<Vec<_>>().join(", ")
                )
            }
            Action::Raise(raised) => format!("raise {}", event(*raised)),
            Action::Send(sent) => format!("send {}", event(*sent)),
            Action::Start(timer) => {
                let timer = &self.timers[*timer];
                format!("send {} after {}", event(timer.event), duration_in_words(timer.millis))
            }
            Action::Cancel(timer) => format!("cancel {}", event(self.timers[*timer].event)),
            Action::If(condition, then, otherwise) => {
                let then = format!("if ({}) {{ {} }}", expr(condition), self.script_in_words(then));
                if otherwise.is_empty() {
                    then
                } else {
                    format!("{then} else {{ {} }}", self.script_in_words(otherwise))
                }
            }
        }
    }

    /// With brackets if it binds less tightly than `least`.
    pub(crate) fn expr_in_words(&self, expr: &Expr, least: u8) -> String {
        let part = |place: usize, least| self.expr_in_words(&expr.operands()[place], least);
        let (binding, text) = match expr {
            Expr::Number(number) => (TIGHTEST, number.to_string()),
            Expr::Name(name) => {
                let text = &self.names[*name].text;
                (
                    if text.contains(' ') && !text.ends_with([')', '"']) { 3 } else { TIGHTEST },
                    text.clone(),
                )
            }
            Expr::In(state) => (TIGHTEST, format!("in({})", self.vertices[*state].name)),
            Expr::Unary(Unary::Not, _) => (TIGHTEST, format!("!{}", part(0, TIGHTEST))),
            Expr::Unary(Unary::Negate, _) => (TIGHTEST - 1, format!("-{}", part(0, TIGHTEST))),
            Expr::Unary(Unary::Abs, _) => (TIGHTEST, format!("abs({})", part(0, 0))),
            Expr::Binary(op, _) => match Op::SPELLINGS[*op as usize] {
                (_, 0, names) => {
                    (TIGHTEST, format!("{}({}, {})", names[0], part(0, 0), part(1, 0)))
                }
                (_, binding, names) => {
                    (binding, format!("{} {} {}", part(0, binding), names[0], part(1, binding + 1)))
                }
            },
            Expr::Pick(_) => (0, format!("{} ? {} : {}", part(0, 1), part(1, 0), part(2, 0))),
        };
        if binding < least { format!("({text})") } else { text }
    }

    /// By the name of a constant that the variable is known to take.
    pub(crate) fn value_in_words(&self, name: usize, value: i32) -> String {
        let mut literals = self.names[name].literals.iter().map(|&literal| &self.names[literal]);
        literals
            .find(|literal| literal.value == value)
            .map_or_else(|| value.to_string(), |literal| literal.text.clone())
    }
}

impl Trigger {
    pub(crate) fn in_words(&self) -> String {
        match self {
            Self::None => String::new(),
            Self::Events(text, _) => text.clone(),
            Self::After(millis) => format!("after {}", duration_in_words(*millis)),
        }
    }
}
