//! Recursive descent over a formula's tokens.
//!
//! Terms and arithmetic both come out in postfix order, so that only brackets recurse, and to a bounded depth.

use riata_core::{Error, Result};

use super::Formula;
use super::expand::Step;
use super::expression::{Expression, FUNCTIONS, Operation};
use super::poly::MAX_DEGREE;
use super::tokens::{BACKTICK_ADVICE, Token, spell, spell_name, syntax_error, tokenize};
use super::variable::Mention;
use crate::table::spelling::number_label;
use crate::wording::{quote, suggest};

/// Enough to name a million columns.
const MAX_BYTES: usize = 16_000_000;
/// The room, in eight-byte numbers, for an operator and its operand in lists that grow by doubling.
const NUMBERS_AN_OPERATOR: usize = 80;
const MAX_NESTING: usize = 50;
const TERM_FUNCTIONS: [&str; 3] = ["C", "poly", "offset"];

pub(super) fn parse(text: &str) -> Result<Formula> {
    if text.len() > MAX_BYTES {
        return Err(Error::Model(format!(
            "the formula has {} bytes, over the limit of {MAX_BYTES}; write `.` for all other columns",
            text.len()
        )));
    }
    let operators = text.bytes().filter(|byte| b"+-*/:^(,".contains(byte)).count();
    let job = format_args!("reading a formula of {operators} operators");
    riata_core::require_memory([operators, NUMBERS_AN_OPERATOR], job, "write `.` for all other columns")?;
    let formula = Formula { text: text.trim().into(), response: None, steps: vec![], offsets: vec![], intercept: true };
    let mut parser = Parser { text, tokens: tokenize(text)?, next: 0, depth: 0, removing: false, formula };
    if !parser.tokens.iter().any(|(token, _)| *token == Token::Symbol('~')) {
        return Err(Error::Model(format!(
            "the formula {} has no `~`; write `response ~ terms`, such as `y ~ .` for all other columns",
            quote(text)
        )));
    }
    if !parser.take('~') {
        parser.formula.response = Some(parser.expression(Parser::arithmetic)?);
        parser.expect('~')?;
    }
    parser.terms()?;
    match parser.peek() {
        Token::End => Ok(parser.formula),
        Token::Symbol('/') => Err(parser.error("write `I(a/b)` to divide, or `a + a:b` to nest")),
        Token::Symbol(')') => Err(parser.error("this bracket was never opened")),
        _ => Err(parser.error(&format!("expected `+`, `-`, `:` or `*`; {BACKTICK_ADVICE}"))),
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, usize)>,
    next: usize,
    depth: usize,
    /// Whether an odd number of minus signs apply, which swaps the meanings of `0` and `1`.
    removing: bool,
    formula: Formula,
}

/// Tokens.
impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    fn take(&mut self, symbol: char) -> bool {
        let found = *self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: char) -> Result<()> {
        if self.take(symbol) {
            return Ok(());
        }
        let advice = if matches!(self.peek(), Token::Name(_)) { format!("; {BACKTICK_ADVICE}") } else { String::new() };
        Err(self.error(&format!("expected `{symbol}`{advice}")))
    }

    /// The next token, if it is a name followed by `symbol`.
    fn name_before(&self, symbol: char) -> Option<&str> {
        match self.peek() {
            Token::Name(name) if self.tokens[self.next + 1].0 == Token::Symbol(symbol) => Some(name),
            _ => None,
        }
    }

    fn take_name_before(&mut self, name: &str, symbol: char) -> bool {
        let found = self.name_before(symbol) == Some(name);
        self.next += 2 * usize::from(found);
        found
    }

    fn whole_number(&mut self, what: &str, most: usize) -> Result<usize> {
        match *self.peek() {
            Token::Number(number) if number.fract() == 0.0 && (1.0..=most as f64).contains(&number) => {
                self.next += 1;
                Ok(number as usize)
            }
            _ => Err(self.error(&format!("{what} must be a whole number from 1 to {most}"))),
        }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(self.error(&format!("it is nested more than {MAX_NESTING} deep; simplify it")));
        }
        self.depth += 1;
        parse(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn error(&self, problem: &str) -> Error {
        syntax_error(self.text, self.tokens[self.next].1, problem)
    }
}

/// Terms, from the loosest operator to the tightest.
impl Parser<'_> {
    fn terms(&mut self) -> Result<()> {
        self.formula.steps.push(Step::Nothing);
        let mut first = true;
        loop {
            let mut adds = self.take('+');
            let removes = self.take('-');
            adds |= std::mem::take(&mut first);
            if !adds && !removes {
                return Ok(());
            }
            self.removing ^= removes;
            self.crossing()?;
            self.removing ^= removes;
            self.formula.steps.push(if removes { Step::Remove } else { Step::Add });
        }
    }

    fn crossing(&mut self) -> Result<()> {
        self.interaction()?;
        while self.take('*') {
            self.interaction()?;
            self.formula.steps.push(Step::Cross);
        }
        Ok(())
    }

    fn interaction(&mut self) -> Result<()> {
        self.power()?;
        while self.take(':') {
            self.power()?;
            self.formula.steps.push(Step::Interact);
        }
        Ok(())
    }

    fn power(&mut self) -> Result<()> {
        self.term()?;
        // R reads `x^2` as `x`, which is never what was meant.
        if *self.peek() == Token::Symbol('^') && matches!(self.formula.steps.last(), Some(Step::Variable(_))) {
            return Err(self.error("`^` crosses terms, as in `(a + b)^2`; write `I(x^2)` for a power"));
        }
        if self.take('^') {
            let order = self.whole_number("the order of interactions", 100)?;
            self.formula.steps.push(Step::Power(order));
        }
        Ok(())
    }

    fn term(&mut self) -> Result<()> {
        let step = if self.take('(') {
            self.nested(Self::terms)?;
            return self.expect(')');
        } else if self.take('.') {
            Step::Dot
        } else if self.take_name_before("C", '(') {
            Step::Variable(self.factor()?)
        } else if self.take_name_before("poly", '(') {
            Step::Variable(self.poly()?)
        } else if self.take_name_before("offset", '(') {
            self.offset()?
        } else {
            match *self.peek() {
                Token::Name(_) => Step::Variable(Mention::Plain(self.expression(Self::operand)?)),
                Token::Number(number) if number == 0.0 || number == 1.0 => {
                    self.next += 1;
                    self.formula.intercept = (number == 1.0) != self.removing;
                    Step::Nothing
                }
                Token::Number(_) => {
                    return Err(self.error(
                        "only 0 and 1 are terms; write arithmetic inside `I()`, and put backticks around a column \
                         name that is a number",
                    ));
                }
                Token::Text(_) => return Err(self.error("put backticks, not quotes, around a column name")),
                _ => return Err(self.error("expected a column's name, or `.` for all columns")),
            }
        };
        self.formula.steps.push(step);
        Ok(())
    }

    fn factor(&mut self) -> Result<Mention> {
        let (Token::Name(column), None) = (self.peek().clone(), self.name_before('(')) else {
            return Err(self.error("`C()` takes a column's name"));
        };
        self.next += 1;
        let mut reference = None;
        if self.take(',') {
            if !self.take_name_before("ref", '=') {
                return Err(self.error(&format!("write `C({}, ref=\"level\")`", spell_name(&column))));
            }
            let sign = if self.take('-') { -1.0 } else { 1.0 };
            reference = Some(match self.peek() {
                Token::Number(number) => number_label(sign * number),
                Token::Name(level) | Token::Text(level) if sign > 0.0 => level.clone(),
                _ => return Err(self.error("expected the reference level, in quotes")),
            });
            self.next += 1;
        }
        self.expect(')')?;
        Ok(Mention::Factor { column, reference })
    }

    fn poly(&mut self) -> Result<Mention> {
        let argument = self.expression(Self::arithmetic)?;
        let mut degree = 1;
        if self.take(',') {
            self.take_name_before("degree", '=');
            degree = self.whole_number("the degree", MAX_DEGREE)?;
        }
        if *self.peek() == Token::Symbol(',') {
            return Err(self.error("`poly()` takes one column and a degree; write `x + I(x^2)` for raw powers"));
        }
        self.expect(')')?;
        Ok(Mention::Poly { argument, degree })
    }

    fn offset(&mut self) -> Result<Step> {
        if self.removing {
            return Err(self.error("an offset cannot be removed; write `+ offset(-x)` to subtract one"));
        }
        let offset = self.expression(Self::arithmetic)?;
        self.expect(')')?;
        if !self.formula.offsets.contains(&offset) {
            self.formula.offsets.push(offset);
        }
        Ok(Step::Nothing)
    }
}

type Program = Vec<Operation>;

/// Arithmetic, from the loosest operator to the tightest.
impl Parser<'_> {
    fn expression(&mut self, parse: fn(&mut Self, &mut Program) -> Result<()>) -> Result<Expression> {
        let (start, mut operations) = (self.next, Vec::new());
        parse(self, &mut operations)?;
        if !operations.iter().any(|operation| matches!(operation, Operation::Column(_))) {
            self.next = start;
            return Err(self.error(&format!("this uses no column; {BACKTICK_ADVICE}, or that is a number")));
        }
        Ok(match &self.tokens[start..self.next] {
            [(Token::Name(name), _)] => Expression::column(name),
            tokens => Expression { name: spell(tokens), operations },
        })
    }

    fn arithmetic(&mut self, program: &mut Program) -> Result<()> {
        self.chain(program, [('+', Operation::Add), ('-', Operation::Subtract)], Self::product)
    }

    fn product(&mut self, program: &mut Program) -> Result<()> {
        self.chain(program, [('*', Operation::Multiply), ('/', Operation::Divide)], Self::signed_power)
    }

    fn chain(
        &mut self,
        program: &mut Program,
        operators: [(char, Operation); 2],
        operand: fn(&mut Self, &mut Program) -> Result<()>,
    ) -> Result<()> {
        operand(self, program)?;
        while let Some((_, operation)) = operators.iter().find(|(symbol, _)| self.take(*symbol)) {
            operand(self, program)?;
            program.push(operation.clone());
        }
        Ok(())
    }

    /// As in R, `-x^2` is `-(x^2)` and `a^b^c` is `a^(b^c)`.
    fn signed_power(&mut self, program: &mut Program) -> Result<()> {
        if self.take('-') {
            self.nested(|parser| parser.signed_power(program))?;
            program.push(Operation::Negate);
            return Ok(());
        }
        self.take('+');
        self.operand(program)?;
        if self.take('^') {
            self.nested(|parser| parser.signed_power(program))?;
            program.push(Operation::Power);
        }
        Ok(())
    }

    fn operand(&mut self, program: &mut Program) -> Result<()> {
        if self.take('(') || self.take_name_before("I", '(') {
            self.nested(|parser| parser.arithmetic(program))?;
            return self.expect(')');
        }
        if let Some(name) = self.name_before('(') {
            let (_, function) =
                FUNCTIONS.iter().find(|(known, _)| *known == name).ok_or_else(|| self.unknown_function(name))?;
            self.next += 1;
            self.operand(program)?;
            program.push(function.clone());
            return Ok(());
        }
        program.push(match self.peek() {
            Token::Name(name) => Operation::Column(name.clone()),
            Token::Number(number) => Operation::Number(*number),
            _ => return Err(self.error("expected a column's name or a number")),
        });
        self.next += 1;
        Ok(())
    }

    fn unknown_function(&self, name: &str) -> Error {
        let known: Vec<&str> = TERM_FUNCTIONS.into_iter().chain(["I"]).chain(FUNCTIONS.map(|(name, _)| name)).collect();
        self.error(&match name {
            _ if TERM_FUNCTIONS.contains(&name) => format!("`{name}()` can only be a term on the right of `~`"),
            "factor" | "as.factor" | "relevel" => "write `C(x)` or `C(x, ref=\"level\")` for a factor".into(),
            "cbind" => "give the proportion as the response, `I(a/(a + b))`, and the trials as `weights`".into(),
            _ => format!("{} is not a function; {}", quote(name), suggest(name, &known, "functions")),
        })
    }
}
