//! A formula is refused, or gives columns that match their names, for the same table again too.
#![no_main]

use riata::formula::{Coding, Formula, Frame, Roles, Unseen};
use riata_fuzz::ROWS;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(formula) = Formula::parse(text) else { return };
    let Ok(frame) = Frame::new(&formula, &ROWS, &Roles::default()) else { return };
    formula.columns_used(&ROWS, &Roles::default()).unwrap();
    let _ = (frame.response(), frame.binary_response(None), frame.term_spellings());
    for coding in [Coding::Treatment, Coding::Full] {
        let Ok(design) = frame.design(coding) else { continue };
        assert_eq!(design.columns(), frame.encoding().column_names(coding).len());
        if let Ok(new) = frame.encoding().encode(&ROWS, coding, Unseen::Nan, None) {
            assert_eq!((new.design.rows(), new.design.columns()), (ROWS.rows(), design.columns()));
        }
    }
});
