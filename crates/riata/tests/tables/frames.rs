//! Rows, roles and responses.

use riata::Result;
use riata::formula::{Coding, DroppedRows, Frame, Roles};
use riata::table::{Column, Table};

use crate::{assert_fails, columns, frame, read};

const GAPS: &str =
    "y,x,a,w,t,site\n1,1,p,1,10,s\nNA,NA,gone,1,20,s\n3,3,q,2,30,n\n4,NA,idle,0,40,\n5,,q,1,50,s\n6,6,p,3,60,n\n";

fn with_roles(formula: &str, roles: Roles) -> Result<Frame> {
    Frame::new(&formula.parse()?, &read(GAPS), &roles)
}

fn weighted(formula: &str) -> Frame {
    with_roles(formula, Roles { weights: Some("w".into()), ..Roles::default() }).unwrap()
}

#[test]
fn incomplete_and_weightless_rows_leave_no_trace() {
    let frame = weighted("y ~ . - site + offset(t/10)");
    let by_column = vec![("y".into(), 1), ("x".into(), 2)];
    assert_eq!(*frame.dropped_rows(), DroppedRows { rows: 2, by_column, zero_weight: 1 });
    assert_eq!(frame.table_rows().collect::<Vec<_>>(), [0, 2, 5]);
    assert_eq!(frame.locate(2), "line 7");
    assert_eq!(frame.encoding().column_names(Coding::Full), ["x", "a[p]", "a[q]"]);
    assert_eq!(columns(&frame.design(Coding::Treatment).unwrap()), [[1.0, 3.0, 6.0], [0.0, 1.0, 0.0]]);
    assert_eq!(*frame.response().unwrap(), [1.0, 3.0, 6.0]);
    assert_eq!(**frame.weights().unwrap(), [1.0, 2.0, 3.0]);
    assert_eq!(**frame.offset().unwrap(), [1.0, 3.0, 6.0]);
}

#[test]
fn arrays_and_groups_follow_the_kept_rows() {
    let offset = Some(vec![0.5, f64::NAN, 1.5, 2.0, 2.5, 3.0].into());
    let frame = with_roles("y ~ x + offset(t)", Roles { offset, ..Roles::default() }).unwrap();
    assert_eq!(**frame.offset().unwrap(), [10.5, 31.5, 63.0]);
    assert_eq!(frame.align("folds", &[0, 1, 2, 3, 4, 5]).unwrap(), [0, 2, 5]);
    assert_fails(frame.align("folds", &[0, 1, 2]), &["`folds`", "3 values", "6 rows"]);
    let groups = frame.groups("site").unwrap();
    assert_eq!((groups.ids, groups.labels), (vec![1, 0, 0], vec!["n".into(), "s".into()]));
    let labels = Column::numbers(vec![10.0, 1.0, 9.0, 1.0, 1.0, 10.0]);
    assert_eq!(frame.groups_from("groups", &labels).unwrap().ids, [1, 0, 1]);
    assert_fails(frame.groups_from("groups", &Column::numbers(vec![1e18; 6])), &["too large"]);
    assert_fails(with_roles("y ~ t", Roles::default()).unwrap().groups("site"), &["`site`", "line 5"]);
}

#[test]
fn bad_roles_and_tables_are_explained() {
    let weights = |values: Vec<f64>| with_roles("y ~ x", Roles { weights: Some(values.into()), ..Roles::default() });
    assert_fails(weights(vec![1.0, 1.0, -2.0, 1.0, 1.0, 1.0]), &["`weights` is -2", "line 4"]);
    assert_fails(weights(vec![f64::NAN; 6]), &["NaN", "line 2"]);
    assert_fails(weights(vec![1.0]), &["1 values", "6 rows"]);
    assert_fails(weights(vec![0.0; 6]), &["zero"]);
    assert_fails(frame("y ~ x", &read("y,x\n1,\n2,NA\n")), &["no row is complete", "`x`"]);
    assert_fails(frame("y ~ x", &read("y,x\n1,2\n2,Inf\n")), &["`x` is inf", "line 3"]);
    assert_fails(
        Table::new([("y", Column::numbers(vec![1.0])), ("x", Column::text(["a", "b"]))]),
        &["`x` has 2", "`y` has 1"],
    );
    assert_fails(Column::categorical(&["low", "high"], ["low", "hihg"]), &["`hihg`", "row 1", "`high`"]);
}

#[test]
fn a_subset_of_terms_keeps_the_rows_and_is_coded_afresh() {
    let smaller = weighted("y ~ 0 + site + x + a").select_terms(&[2]).unwrap();
    assert_eq!(smaller.encoding().term_names(), ["a"]);
    assert_eq!(columns(&smaller.design(Coding::Treatment).unwrap()), [[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]);
    assert_fails(smaller.select_terms(&[1]), &["no term 1"]);
    assert_fails(smaller.encoding().term_position("A"), &["did you mean `a`"]);
}

#[test]
fn the_dot_makes_no_factor_of_dates_or_identifiers() {
    let table = read("Unnamed: 0,y,id,day\n0,1,ann,2024-01-31\n1,2,bob,2024-01-31\n2,3,cy,1/2/2024\n3,4,di,1/2/2024\n");
    assert_fails(frame("y ~ .", &table), &["`id`", "identifier", ". - id"]);
    assert_fails(frame("y ~ . - id", &table), &["`day`", "dates", "2024-01-31"]);
    assert_eq!(frame("y ~ . + id + C(day)", &table).unwrap().encoding().term_names(), ["id", "C(day)"]);
    let counted = Roles { frequency: Some("y".into()), ..Roles::default() };
    assert_eq!(Frame::new(&"~ . - day".parse().unwrap(), &table, &counted).unwrap().encoding().term_names(), ["id"]);
}

#[test]
fn the_event_is_never_guessed() {
    let table = read(
        "n,flag,said,fate,code,share,three,one\n1,TRUE,Yes,dead,2,0.5,a,1\n\
         0,FALSE,no,alive,1,1,b,1\n1,TRUE,Yes,dead,2,0,c,1\n",
    );
    let binary = |name: &str, event| frame(&format!("{name} ~ 1"), &table)?.binary_response(event);
    for (name, event) in [("n", None), ("flag", None), ("said", None), ("fate", Some("dead")), ("code", Some("2.0"))] {
        assert_eq!(*binary(name, event).unwrap().values, [1.0, 0.0, 1.0], "{name}");
    }
    let flipped = binary("flag", Some("False")).unwrap();
    assert_eq!((&*flipped.values, flipped.classes), (&[0.0, 1.0, 0.0][..], Some(["true".into(), "false".into()])));
    assert_fails(binary("fate", None), &["`alive`, `dead`", "`event`"]);
    assert_fails(binary("fate", Some("Dead")), &["did you mean `dead`"]);
    assert_fails(binary("code", None), &["is 2", "line 2", "`event`"]);
    assert_fails(binary("share", None), &["is 0.5", "`weights`"]);
    assert_fails(binary("three", Some("a")), &["3 values"]);
    assert_fails(binary("one", None), &["both classes"]);
    let trials = Roles { weights: Some("code".into()), ..Roles::default() };
    let proportions = Frame::new(&"share ~ 1".parse().unwrap(), &table, &trials).unwrap();
    assert_eq!(*proportions.binary_response(None).unwrap().values, [0.5, 1.0, 0.0]);

    assert_eq!(*frame("flag ~ 1", &table).unwrap().response().unwrap(), [1.0, 0.0, 1.0]);
    assert_eq!(*frame("log2(code) ~ 1", &table).unwrap().response().unwrap(), [1.0, 0.0, 1.0]);
    assert_fails(frame("fate ~ 1", &table).unwrap().response(), &["`fate`", "binomial"]);
    assert_fails(frame("~ n", &table).unwrap().response(), &["no response"]);
}
