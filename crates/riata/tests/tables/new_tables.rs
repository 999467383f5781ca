//! Encoding new tables for prediction.

use riata::formula::{Coding, Encoding, Frame, PerRow, Roles, Unseen};
use riata::table::{Column, Table};

use crate::{assert_fails, columns, frame, read};

const TRAINING: &str = "y,x,a,n,flag,t\n1,1,p,1,TRUE,1\n2,2,q,2,FALSE,2\n3,4,r,10,TRUE,4\n4,8,p,2,FALSE,8\n";

fn encoding(formula: &str) -> Encoding {
    frame(formula, &read(TRAINING)).unwrap().encoding().clone()
}

#[test]
fn a_saved_encoding_reproduces_the_training_rows() {
    let frame = frame("y ~ poly(x, 2)*a + log(x):flag + C(n) + offset(log(t))", &read(TRAINING)).unwrap();
    let saved = serde_json::to_string(frame.encoding()).unwrap();
    let loaded: Encoding = serde_json::from_str(&saved).unwrap();
    let new = read("t,flag,n,a,x\n4,true,10,r,4\n1,true,1,p,1\n");
    for coding in [Coding::Treatment, Coding::Full] {
        let encoded = loaded.encode(&new, coding, Unseen::Error, None).unwrap();
        let expected: Vec<_> = columns(&frame.design(coding).unwrap()).iter().map(|all| [all[2], all[0]]).collect();
        assert_eq!(columns(&encoded.design), expected);
        assert_eq!(*encoded.offset.unwrap(), [4f64.ln(), 0.0]);
    }
    assert!(serde_json::from_str::<Encoding>(&saved.replace("\"terms\":[[0]", "\"terms\":[[99]")).is_err());
}

#[test]
fn rows_with_missing_inputs_stay_in_place() {
    let encode =
        |text| encoding("y ~ log2(x) + a").encode(&read(text), Coding::Treatment, Unseen::Error, None).unwrap();
    let encoded = encode("x,a,y\nNA,q,1\n8,r,NA\n-1,,1\n");
    assert_eq!(encoded.missing, [true, false, true]);
    assert_eq!(columns(&encoded.design), [[0.0, 3.0, 0.0], [0.0; 3], [0.0, 1.0, 0.0]]);
    assert_eq!(encode("x,a\n1,NA\n").missing, [true]);
}

#[test]
fn unseen_levels() {
    let new = read("a,flag\nq,true\nyacht,true\n");
    let encode = |formula, coding, unseen| encoding(formula).encode(&new, coding, unseen, None);
    assert_fails(encode("y ~ a", Coding::Full, Unseen::Error), &["`a`", "`yacht`", "line 3", "`unseen`"]);
    assert_eq!(encode("y ~ a*flag", Coding::Full, Unseen::Nan).unwrap().missing, [false, true]);
    let baseline = |formula, coding| {
        let encoded = encode(formula, coding, Unseen::Baseline).unwrap();
        assert_eq!(encoded.missing, [false, false]);
        columns(&encoded.design).iter().map(|column| column[1]).collect::<Vec<_>>()
    };
    assert_eq!(baseline("y ~ a", Coding::Treatment), [0.0, 0.0]);
    assert_eq!(baseline("y ~ 0 + a", Coding::Treatment), [1.0, 0.0, 0.0]);
    assert_eq!(baseline("y ~ a + flag", Coding::Full), [0.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn levels_match_across_sources() {
    let encoding = encoding("y ~ C(n) + flag");
    let sources = [
        (Column::numbers(vec![10.0, 2.0]), Column::booleans([true, false])),
        (Column::text(["10.0", "02"]), Column::text(["TRUE", "False"])),
        (Column::categorical(&["2", "10", "unused"], ["10", "2"]).unwrap(), Column::numbers(vec![1.0, 0.0])),
    ];
    for (n, flag) in sources {
        let new = Table::new([("n", n), ("flag", flag)]).unwrap();
        let encoded = encoding.encode(&new, Coding::Treatment, Unseen::Error, None).unwrap();
        assert_eq!(columns(&encoded.design), [[0.0, 1.0], [1.0, 0.0], [1.0, 0.0]]);
    }
}

#[test]
fn offsets_are_neither_forgotten_nor_counted_twice() {
    let offset = |formula: &str, fitted: Option<PerRow>, given: Option<PerRow>| {
        let frame = Frame::new(&formula.parse()?, &read(TRAINING), &Roles { offset: fitted, ..Roles::default() })?;
        let encoded = frame.encoding().encode(&read("x,t\n1,7\n"), Coding::Full, Unseen::Error, given.as_ref())?;
        Ok(encoded.offset.unwrap()[0])
    };
    let (array, half) = (|| Some(vec![0.0; 4].into()), || Some(vec![0.5].into()));
    assert_eq!(offset("y ~ x", Some("t".into()), None), Ok(7.0));
    assert_eq!(offset("y ~ x", Some("t".into()), half()), Ok(0.5));
    assert_eq!(offset("y ~ x + offset(t)", array(), half()), Ok(7.5));
    assert_fails(offset("y ~ x", array(), None), &["had an offset"]);
    assert_fails(offset("y ~ x", Some("n".into()), None), &["no column `n`"]);
    assert_fails(offset("y ~ x + offset(t)", None, half()), &["formula computes"]);
    assert_fails(offset("y ~ x", None, half()), &["no offset"]);
}
