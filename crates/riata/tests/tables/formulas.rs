//! Formulas against R: expected names and values are those of `model.matrix` and `poly`.

use riata::formula::{Coding, Formula, Frame, Roles, Unseen};
use riata::table::{Column, Table};

use crate::{assert_close, assert_fails, columns, frame};

fn table() -> Table {
    Table::new([
        ("y", Column::numbers(vec![1.0, 3.0, 2.0, 5.0, 4.0, 7.0, 6.0, 9.0])),
        ("x", Column::numbers(vec![1.0, 2.0, 4.0, 7.0, 11.0, 16.0, 22.0, 29.0])),
        ("z", Column::numbers(vec![2.0, 1.0, 5.0, 3.0, 8.0, 4.0, 9.0, 6.0])),
        ("a", Column::text(["p", "q", "r", "p", "q", "r", "p", "q"])),
        ("b", Column::text(["u", "u", "v", "v", "u", "v", "v", "u"])),
    ])
    .unwrap()
}

fn names(formula: &str, coding: Coding) -> String {
    frame(formula, &table()).unwrap().encoding().column_names(coding).join(" ")
}

fn values(formula: &str) -> Vec<Vec<f64>> {
    columns(&frame(formula, &table()).unwrap().design(Coding::Treatment).unwrap())
}

#[test]
fn terms_and_contrasts_are_those_of_r() {
    let cases = [
        ("y ~ a*b", "aq ar bv aq:bv ar:bv"),
        ("y ~ a:b", "ap:bu aq:bu ar:bu ap:bv aq:bv ar:bv"),
        ("y ~ 0 + a + b", "ap aq ar bv"),
        ("y ~ 0 + x + a:b", "x ap:bu aq:bu ar:bu ap:bv aq:bv ar:bv"),
        ("y ~ a + a:b", "aq ar ap:bv aq:bv ar:bv"),
        ("y ~ x:a", "x:ap x:aq x:ar"),
        ("y ~ x + x:a", "x x:aq x:ar"),
        ("y ~ a + x:a", "aq ar ap:x aq:x ar:x"),
        ("y ~ b:a + a + b", "aq ar bv bv:aq bv:ar"),
        ("y ~ (x + z + a)^2 - x:z", "x z aq ar x:aq x:ar z:aq z:ar"),
        ("y ~ a*b*x", "aq ar bv x aq:bv ar:bv aq:x ar:x bv:x aq:bv:x ar:bv:x"),
        ("y ~ 0 + x:a + b", "bu bv x:ap x:aq x:ar"),
        ("y ~ 0 + x + x:a", "x x:ap x:aq x:ar"),
        ("y ~ x:z + x:a", "x:z x:aq x:ar"),
        ("y ~ . - z", "x aq ar bv"),
        ("y ~ .^2", "x z aq ar bv x:z x:aq x:ar x:bv z:aq z:ar z:bv aq:bv ar:bv"),
        ("y ~ (x + z):(a + b)", "x:ap x:aq x:ar x:bv z:ap z:aq z:ar z:bv"),
        ("y ~ a:b + a:x", "ap:bu aq:bu ar:bu ap:bv aq:bv ar:bv ap:x aq:x ar:x"),
        ("y ~ (x + z)*(a + b)", "x z aq ar bv x:aq x:ar x:bv z:aq z:ar z:bv"),
        ("y ~ log(x) + .", "log(x) x z aq ar bv"),
        (
            "y ~ (a + b + x + z)^3",
            "aq ar bv x z aq:bv ar:bv aq:x ar:x aq:z ar:z bv:x bv:z x:z aq:bv:x ar:bv:x aq:bv:z ar:bv:z aq:x:z ar:x:z \
             bv:x:z",
        ),
    ];
    for (formula, expected) in cases {
        assert_eq!(names(formula, Coding::Treatment).replace(['[', ']'], ""), expected, "{formula}");
    }
    for (formula, intercept) in
        [("~ x", true), ("~ x - 1", false), ("~ -1 + x + 1", true), ("~ x - 0", true), ("~ x - (z - 1)", true)]
    {
        assert_eq!(Formula::parse(formula).unwrap().has_intercept(), intercept, "{formula}");
    }
}

#[test]
fn interactions_have_the_values_of_r() {
    let expected = [
        [0, 1, 0, 0, 1, 0, 0, 1],
        [0, 0, 1, 0, 0, 1, 0, 0],
        [0, 0, 1, 1, 0, 1, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 1, 0, 0],
        [1, 0, 0, 7, 0, 0, 22, 0],
        [0, 2, 0, 0, 11, 0, 0, 29],
        [0, 0, 4, 0, 0, 16, 0, 0],
    ];
    assert_eq!(values("y ~ a*b + x:a"), expected.map(|column| column.map(f64::from)));
}

#[test]
fn each_column_is_the_product_that_its_name_says() {
    let mains = frame("~ poly(x, 2) + a + poly(z, 2) + b", &table()).unwrap();
    let main_names = mains.encoding().column_names(Coding::Full);
    let main_values = columns(&mains.design(Coding::Full).unwrap());
    let crossed = frame("~ poly(x, 2)*a*poly(z, 2)*b", &table()).unwrap();
    for (coding, count) in [(Coding::Treatment, 3 * 3 * 3 * 2 - 1), (Coding::Full, 3 * 4 * 3 * 3 - 1)] {
        let design = crossed.design(coding).unwrap();
        assert_eq!(design.columns(), count);
        for (name, actual) in crossed.encoding().column_names(coding).iter().zip(columns(&design)) {
            let part = |part| &main_values[main_names.iter().position(|name| name == part).unwrap()];
            let product = |row: usize| name.split(':').map(|name| part(name)[row]).product();
            assert_close(&actual, &(0..8).map(product).collect::<Vec<_>>());
        }
    }
}

#[test]
fn terms_know_their_columns_and_the_interactions_that_contain_them() {
    let terms = frame("y ~ a + x + z + a:x + a:x:b", &table()).unwrap().design(Coding::Treatment).unwrap().terms();
    let found: Vec<_> = terms.iter().map(|term| (term.name.as_str(), term.columns.clone(), &term.within[..])).collect();
    let expected: [(_, _, &[usize]); 5] =
        [("a", 0..2, &[3, 4]), ("x", 2..3, &[3, 4]), ("z", 3..4, &[]), ("a:x", 4..6, &[4]), ("a:x:b", 6..9, &[])];
    assert_eq!(found, expected);
}

#[test]
#[allow(clippy::excessive_precision)]
fn polynomials_are_those_of_r() {
    let at = |frame: &Frame, x: Vec<f64>| {
        let new = Table::new([("x", Column::numbers(x))]).unwrap();
        columns(&frame.encoding().encode(&new, Coding::Treatment, Unseen::Error, None).unwrap().design)
    };
    let cubic = values("y ~ poly(x, 3)");
    let row = |row: usize| cubic.iter().map(|column| column[row]).collect::<Vec<_>>();
    assert_close(&row(0), &[-0.392952623996687789, 0.389757834207383025, -0.38095122917413954]);
    assert_close(&row(7), &[0.654921039994479703, 0.562983538299553499, 0.33015773195092107]);
    let beyond = at(&frame("y ~ poly(x, degree = 3)", &table()).unwrap(), vec![40.0]);
    assert_close(&beyond.concat(), &[1.066585693705295546, 2.69530946724365039, 8.01826147165728997]);

    // poly(rep(x, c(1, 2, 3, 1, 0, 2, 1, 4)), 2)
    let roles = Roles { frequency: Some(vec![1.0, 2.0, 3.0, 1.0, 0.0, 2.0, 1.0, 4.0].into()), ..Roles::default() };
    let repeated = Frame::new(&"y ~ poly(x, 2)".parse().unwrap(), &table(), &roles).unwrap();
    let expected = [-0.30493936262490351, 0.35915080486933076, 0.30871993812923187, 0.20383553121134981];
    assert_close(&at(&repeated, vec![1.0, 29.0]).concat(), &expected);
    assert_fails(frame("y ~ poly(x, 8)", &table()), &["`poly(x, 8)`", "has 8"]);
}

#[test]
fn arithmetic_has_the_precedence_and_spelling_of_r() {
    // In the third row x is 4 and z is 5.
    let cases = [
        ("I( -x ^ 2 )", "I(-x^2)", -16.0),
        ("I(x**-1)", "I(x^-1)", 0.25),
        ("I(2^x^.5)", "I(2^x^0.5)", 4.0),
        ("I(x-z-1)", "I(x - z - 1)", -2.0),
        ("I(1+x / 2*z)", "I(1 + x/2 * z)", 11.0),
        ("I((`x`+z)*1e-1)", "I((x + z) * 0.1)", 0.9),
        ("sqrt(exp(2*log(x)))", "sqrt(exp(2 * log(x)))", 4.0),
        ("log1p(x)", "log1p(x)", 5f64.ln()),
        ("log2(abs(-x)*log10(20*z))", "log2(abs(-x) * log10(20 * z))", 3.0),
    ];
    for (typed, name, value) in cases {
        assert_eq!(names(&format!("~ {typed}"), Coding::Full), name);
        assert_close(&values(&format!("~ {typed}"))[0][2..3], &[value]);
    }
}

#[test]
fn levels_and_odd_names() {
    assert_eq!(names("y ~ C(a, ref = 'q')", Coding::Full), "a[q] a[p] a[r]");
    assert_eq!(names("y ~ C(x, ref=7.0)", Coding::Treatment), "x[1] x[2] x[4] x[11] x[16] x[22] x[29]");
    let odd = Table::new([
        ("a b", Column::numbers(vec![1.0, 2.0])),
        ("größe.m", Column::booleans([true, false])),
        ("x`~", Column::categorical(&["low", "high"], ["high", "low"]).unwrap()),
        ("same", Column::text(["one", "one"])),
    ]);
    let frame = frame(r"~ `a b` + log(`a b`) + größe.m + `x\`~` + same", &odd.unwrap()).unwrap();
    let expected = ["a b", "log(`a b`)", "größe.m[true]", "x`~[high]", "same[one]"];
    assert_eq!(frame.encoding().column_names(Coding::Treatment), expected);
}

#[test]
fn mistakes_are_explained() {
    let cases: [(&str, &[&str]); 20] = [
        ("y", &["no `~`"]),
        ("y ~", &["at its end", "column's name"]),
        ("y ~ x z", &["character 7", "backticks"]),
        ("y ~ (x + z", &["expected `)`"]),
        ("y ~ `x", &["never closed"]),
        ("y ~ 2020", &["backticks"]),
        ("y ~ x + x^2", &["I(x^2)"]),
        ("y ~ x/z", &["I(a/b)"]),
        ("y ~ x + (1 | a)", &["random effects"]),
        ("y ~ sqr(x)", &["`sqrt`"]),
        ("y ~ factor(a)", &["C(x)"]),
        ("y ~ poly(x, 1.5)", &["whole number"]),
        ("y ~ x:offset(z)", &["offset()"]),
        ("y ~ . - X", &["`X`", "did you mean `x`"]),
        ("price ~ .", &["`price`", "`y`, `x`, `z`"]),
        ("y ~ x + y", &["both sides"]),
        ("y ~ C(a, ref='s')", &["`s`", "`p`, `q`, `r`"]),
        ("y ~ C(a, ref='p') + x:C(a, ref='q')", &["two reference levels"]),
        ("y ~ log(a)", &["`a`", "`p`", "row 0"]),
        ("y ~ log(z - 1)", &["`log(z - 1)` is -inf", "row 1", "`z` is 1"]),
    ];
    for (formula, fragments) in cases {
        assert_fails(frame(formula, &table()), fragments);
    }
}

#[test]
fn sizes_are_bounded_and_wide_tables_are_not() {
    for opening in ["(", "I(", "log(", "I(-", "I(x^"] {
        assert_fails(Formula::parse(&format!("y ~ {}x", opening.repeat(10_000))), &["nested"]);
    }
    let names: Vec<String> = (0..50_000).map(|column| format!("x{column}")).collect();
    let wide = Table::new(names.iter().map(|name| (name, Column::numbers(vec![1.0, 2.0])))).unwrap();
    let width = |formula: &str| frame(formula, &wide).unwrap().design(Coding::Treatment).unwrap().columns();
    assert_eq!(width("x0 ~ ."), 49_999);
    assert_eq!(width(&format!("~ {}", names.join(" + "))), 50_000);
    assert_eq!(width(&format!("~ . - {}", names[3..].join(" - "))), 3);
    assert_eq!(width(&format!("~ I({})", names.join(" + "))), 1);
    assert_fails(frame("~ .^2", &wide), &["100000 interactions"]);
    assert_fails(frame(&format!("~ {}", names[..40].join("*")), &wide), &["more than 10 variables"]);

    let counter = || Column::numbers((0..2000).map(f64::from).collect::<Vec<_>>());
    let tall = Table::new([("a", counter()), ("b", counter())]).unwrap();
    assert_fails(frame("~ C(a):C(b)", &tall), &["1000000 columns", "`C(a):C(b)` has 4000000"]);
}
