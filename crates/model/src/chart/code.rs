//! Guards and actions. Every value is a 32-bit integer that wraps, and any but 0 is true.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Not,
    Negate,
    Abs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

impl Op {
    pub(crate) const COMPARISONS: [Self; 6] =
        [Self::Equal, Self::Unequal, Self::Less, Self::AtMost, Self::Greater, Self::AtLeast];

    /// Each with how tightly it binds, as in C, and its spellings. The first is the one written.
    pub(crate) const SPELLINGS: [(Self, u8, &[&str]); 20] = [
        (Self::Or, 1, &["||", "or", "OR"]),
        (Self::And, 2, &["&&", "and", "AND"]),
        (Self::BitOr, 3, &["|"]),
        (Self::BitXor, 4, &["^", "xor"]),
        (Self::BitAnd, 5, &["&"]),
        (Self::Equal, 6, &["==", "===", "=", "eq"]),
        (Self::Unequal, 6, &["!=", "!==", "<>", "≠", "ne"]),
        (Self::Less, 7, &["<", "lt"]),
        (Self::AtMost, 7, &["<=", "≤", "le"]),
        (Self::Greater, 7, &[">", "gt"]),
        (Self::AtLeast, 7, &[">=", "≥", "ge"]),
        (Self::ShiftLeft, 8, &["<<"]),
        (Self::ShiftRight, 8, &[">>"]),
        (Self::Add, 9, &["+"]),
        (Self::Subtract, 9, &["-"]),
        (Self::Multiply, 10, &["*"]),
        (Self::Divide, 10, &["/"]),
        (Self::Remainder, 10, &["%", "mod"]),
        (Self::Min, 0, &["min"]),
        (Self::Max, 0, &["max"]),
    ];

    pub(crate) fn is_comparison(self) -> bool {
        Self::COMPARISONS.contains(&self)
    }

    pub(crate) fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }

    /// The comparison that gives the same with its sides changed over.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            other => other,
        }
    }

    /// Division by zero gives 0 and leaves all as the remainder; a shift is by its low five bits.
    #[inline]
    pub(crate) fn apply(self, left: i32, right: i32) -> i32 {
        match self {
            Self::Or => i32::from(left != 0 || right != 0),
            Self::And => i32::from(left != 0 && right != 0),
            Self::BitOr => left | right,
            Self::BitXor => left ^ right,
            Self::BitAnd => left & right,
            Self::Equal => i32::from(left == right),
            Self::Unequal => i32::from(left != right),
            Self::Less => i32::from(left < right),
            Self::AtMost => i32::from(left <= right),
            Self::Greater => i32::from(left > right),
            Self::AtLeast => i32::from(left >= right),
            Self::ShiftLeft => left.wrapping_shl(right.cast_unsigned()),
            Self::ShiftRight => left.wrapping_shr(right.cast_unsigned()),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide if right == 0 => 0,
            Self::Divide => left.wrapping_div(right),
            Self::Remainder if right == 0 => left,
            Self::Remainder => left.wrapping_rem(right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Number(i32),
    Name(usize),
    /// Whether a state is active.
    In(usize),
    Unary(Unary, Box<Expr>),
    Binary(Op, Box<[Expr; 2]>),
    /// `condition ? then : otherwise`
    Pick(Box<[Expr; 3]>),
}

impl Expr {
    /// These two are the first names of every chart.
    pub(crate) const FALSE: Self = Self::Name(0);
    pub(crate) const TRUE: Self = Self::Name(1);

    pub(crate) fn binary(op: Op, left: Self, right: Self) -> Self {
        Self::Binary(op, Box::new([left, right]))
    }

    pub(crate) fn operands(&self) -> &[Self] {
        match self {
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => &**operands,
            Self::Pick(operands) => &**operands,
            _ => &[],
        }
    }

    pub(crate) fn with_operand(&self, place: usize, operand: Self) -> Self {
        let mut expr = self.clone();
        match &mut expr {
            Self::Unary(_, own) => **own = operand,
            Self::Binary(_, operands) => operands[place] = operand,
            Self::Pick(operands) => operands[place] = operand,
            _ => {}
        }
        expr
    }

    /// Itself and all that is in it, from the left.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || {
            open.pop().inspect(|part| open.extend(part.operands().iter().rev()))
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = usize> {
        self.parts().filter_map(|part| if let Self::Name(name) = part { Some(*name) } else { None })
    }

    /// Whether its form makes it true or false.
    pub(crate) fn is_truth(&self) -> bool {
        match self {
            Self::Name(name) => *name < 2,
            Self::In(_) | Self::Unary(Unary::Not, _) => true,
            Self::Binary(op, _) => op.is_comparison() || op.is_logical(),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Assign(usize, Expr),
    /// One of the chart's calls, with its arguments if it has brackets.
    Emit(usize, Option<Vec<Expr>>),
    Raise(usize),
    /// The event waits until all that were raised are handled.
    Send(usize),
    Start(usize),
    Cancel(usize),
    If(Expr, Vec<Action>, Vec<Action>),
}

impl Action {
    /// These, and all that are in them.
    pub(crate) fn all(script: &[Self]) -> impl Iterator<Item = &Self> {
        let mut open: Vec<&Self> = script.iter().rev().collect();
        std::iter::from_fn(move || {
            open.pop().inspect(|action| {
                if let Self::If(_, then, otherwise) = action {
                    open.extend(then.iter().chain(otherwise).rev());
                }
            })
        })
    }

    /// What it evaluates itself.
    pub(crate) fn operands(&self) -> &[Expr] {
        match self {
            Self::Assign(_, expr) | Self::If(expr, ..) => std::slice::from_ref(expr),
            Self::Emit(_, Some(arguments)) => arguments,
            _ => &[],
        }
    }
}
