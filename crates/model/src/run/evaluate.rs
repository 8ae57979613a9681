//! Guards and actions.

use super::{Deed, Effect, Logic, Mark, Signal, Site, Step};
use crate::chart::{Action, Expr, Op, Role, Unary};

impl<L: Logic> Step<'_, L> {
    /// `when` says only whether its variables count as used.
    pub(crate) fn test(&mut self, expr: &Expr, site: Site, when: L::Bit) -> L::Bit {
        match expr {
            Expr::In(state) => self.state.bits[*state],
            Expr::Unary(Unary::Not, operand) => L::not(self.test(operand, site, when)),
            Expr::Binary(op @ (Op::And | Op::Or), operands) => {
                let left = self.test(&operands[0], site, when);
                if left == if *op == Op::And { L::NO } else { L::YES } {
                    return left;
                }
                let right = self.test(&operands[1], site, when);
                if *op == Op::And {
                    self.logic.and(left, right)
                } else {
                    self.logic.or(left, right)
                }
            }
            _ => {
                let word = self.value(expr, site, when);
                self.logic.truth(&word)
            }
        }
    }

    fn value(&mut self, expr: &Expr, site: Site, when: L::Bit) -> L::Word {
        match expr {
            Expr::Number(number) => L::number(*number),
            Expr::Name(name) => self.read(*name, site, when),
            Expr::In(_) | Expr::Unary(Unary::Not, _) | Expr::Binary(Op::And | Op::Or, _) => {
                L::word(self.test(expr, site, when))
            }
            Expr::Unary(unary, operand) => {
                let word = self.value(operand, site, when);
                let negated = self.logic.apply(Op::Subtract, &L::number(0), &word);
                if *unary == Unary::Abs {
                    self.logic.apply(Op::Max, &word, &negated)
                } else {
                    negated
                }
            }
            Expr::Binary(op, operands) => {
                let (left, right) =
                    (self.value(&operands[0], site, when), self.value(&operands[1], site, when));
                self.logic.apply(*op, &left, &right)
            }
            Expr::Pick(operands) => match self.test(&operands[0], site, when) {
                holds if holds == L::YES => self.value(&operands[1], site, when),
                holds if holds == L::NO => self.value(&operands[2], site, when),
                holds => {
                    let (then, otherwise) = (
                        self.value(&operands[1], site, when),
                        self.value(&operands[2], site, when),
                    );
                    self.logic.pick(holds, &then, &otherwise)
                }
            },
        }
    }

    #[inline]
    fn read(&mut self, number: usize, site: Site, when: L::Bit) -> L::Word {
        let name = &self.chart.names[number];
        match name.role {
            Role::Constant => L::number(name.value),
            Role::Input => {
                let resets =
                    self.runner.effects.iter().filter(|effect| effect.deed == Deed::Reset(number));
                let sure = resets.clone().rfind(|reset| reset.when == L::YES);
                let given = sure.map_or_else(
                    || self.logic.input(number, name),
                    |reset| reset.values[0].clone(),
                );
                resets
                    .fold(given, |word, reset| self.logic.pick(reset.when, &reset.values[0], &word))
            }
            Role::Internal | Role::Output => {
                if self.runner.follows_data {
                    self.mark(Mark::Use(number, site), when);
                }
                self.state.words[name.slot].clone()
            }
        }
    }

    fn kept(&mut self, expr: &Expr, site: Site, when: L::Bit) -> L::Word {
        let word = self.value(expr, site, when);
        self.logic.keep(word)
    }

    pub(super) fn set(&mut self, slot: usize, word: &L::Word, when: L::Bit) {
        self.state.words[slot] = self.logic.pick(when, word, &self.state.words[slot]);
    }

    pub(super) fn raise(&mut self, deed: Deed, when: L::Bit) {
        if let Deed::Raise(event) | Deed::Send(event) = deed
            && when != L::NO
        {
            self.runner.queues[usize::from(deed == Deed::Send(event))]
                .push((Signal::Event(event), when));
            self.log(when, deed);
        }
    }

    pub(super) fn perform(&mut self, script: &[Action], site: Site, when: L::Bit) {
        let chart = self.chart;
        for action in script.iter().take_while(|_| when != L::NO) {
            match action {
                Action::Assign(name, _) if self.runner.ignored.get(*name) == Some(&true) => {}
                Action::Assign(name, value) => {
                    let word = self.kept(value, site, when);
                    if chart.names[*name].role == Role::Input {
                        self.runner.effects.push(Effect {
                            when,
                            deed: Deed::Reset(*name),
                            values: vec![word],
                            names: Vec::new(),
                        });
                    } else {
                        self.set(chart.names[*name].slot, &word, when);
                        if self.runner.follows_data {
                            self.mark(Mark::Define(*name, site), when);
                        }
                    }
                }
                Action::Emit(..) if self.runner.ignores_calls => {}
                Action::Emit(call, arguments) => {
                    let values = action
                        .operands()
                        .iter()
                        .map(|argument| self.kept(argument, site, when))
                        .collect();
                    let name = |argument: &Expr| {
                        if let Expr::Name(name) = argument { Some(*name) } else { None }
                    };
                    let names = action
                        .operands()
                        .iter()
                        .filter(|_| self.runner.follows_data)
                        .map(name)
                        .collect();
                    self.runner.effects.push(Effect {
                        when,
                        deed: Deed::Call(*call, arguments.is_some()),
                        values,
                        names,
                    });
                }
                Action::Raise(event) => self.raise(Deed::Raise(*event), when),
                Action::Send(event) => self.raise(Deed::Send(*event), when),
                Action::Start(timer) => self.set(
                    chart.timers[*timer].slot,
                    &L::number(chart.timers[*timer].millis),
                    when,
                ),
                Action::Cancel(timer) => self.set(chart.timers[*timer].slot, &L::number(0), when),
                Action::If(condition, then, otherwise) => {
                    let holds = self.test(condition, site, when);
                    let branches = [
                        (then, self.logic.and(when, holds)),
                        (otherwise, self.logic.but(when, holds)),
                    ];
                    branches
                        .into_iter()
                        .for_each(|(script, when)| self.perform(script, site, when));
                }
            }
        }
    }
}
