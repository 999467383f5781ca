//! The [lasting form](riata_core::saved) of an encoding.

use riata_core::saved::{Checked, require};
use riata_core::{Names, saved_as};

use super::encoding::GivenOffset;
use super::expression::{Expression, Operation};
use super::poly::{MAX_DEGREE, Polynomials};
use super::predictors::Predictors;
use super::variable::Variable;
use super::{Coding, DroppedRows, Encoding};

saved_as!(struct Encoding {
    "response" => response: Option<String>,
    "predictors" => predictors: Predictors,
    "offsets" => offsets: Vec<Expression>,
    "given_offset" => given_offset: Option<GivenOffset>,
});

saved_as!(enum GivenOffset { "column" => Column(String), "values" => Values });

saved_as!(struct Predictors {
    "intercept" => intercept: bool,
    "variables" => variables: Vec<Variable>,
    "terms" => terms: Vec<Vec<usize>>,
} then Predictors::checked);

saved_as!(enum Variable {
    "number" => Number(Expression),
    "factor" => Factor { "name" => name: String, "column" => column: String, "levels" => levels: Vec<String> },
    "poly" => Poly { "name" => name: String, "argument" => argument: Expression, "basis" => basis: Polynomials },
});

saved_as!(struct Polynomials {
    "centre" => centre: f64,
    "constant" => constant: f64,
    "steps" => steps: Vec<(f64, f64)>,
} then checked_polynomials);

saved_as!(struct Expression { "name" => name: String, "postfix" => operations: Vec<Operation> } then checked_expression);

saved_as!(enum Operation {
    "column" => Column(String),
    "number" => Number(f64),
    "add" => Add,
    "subtract" => Subtract,
    "multiply" => Multiply,
    "divide" => Divide,
    "power" => Power,
    "negate" => Negate,
    "log" => Log,
    "log1p" => Log1p,
    "log2" => Log2,
    "log10" => Log10,
    "sqrt" => Sqrt,
    "exp" => Exp,
    "abs" => Abs,
});

saved_as!(enum Coding { "treatment" => Treatment, "full" => Full });

saved_as!(struct DroppedRows {
    "missing" => rows: usize,
    "by_column" => by_column: Vec<(String, usize)>,
    "zero_weight" => zero_weight: usize,
});

impl Encoding {
    /// Whether these are the names of the design's columns.
    pub(crate) fn makes(&self, names: &Names, coding: Coding) -> bool {
        self.predictors.column_names(coding).eq(names.iter())
    }
}

fn checked_polynomials(basis: Polynomials) -> Checked<Polynomials> {
    let are_usable = basis.steps.iter().all(|(shift, length)| shift.is_finite() && *length > 0.0);
    require(are_usable && basis.degree() <= MAX_DEGREE, "the `steps` of a polynomial are out of range")?;
    Ok(basis)
}

fn checked_expression(expression: Expression) -> Checked<Expression> {
    use Operation::{Add, Column, Divide, Multiply, Number, Power, Subtract};
    let operands = |operation: &Operation| match operation {
        Column(_) | Number(_) => 0,
        Add | Subtract | Multiply | Divide | Power => 2,
        _ => 1,
    };
    let left = expression.operations.iter().try_fold(0usize, |held, next| Some(held.checked_sub(operands(next))? + 1));
    require(left == Some(1), "a `postfix` expression does not come to one value")?;
    Ok(expression)
}
