use backroom_model::FileFormat::Csv;
use serde_json::json;

use crate::{assert_refused, read, rule};

#[test]
fn fields_rename_require_and_give_the_key() {
    let keys = json!({"key": "id", "fields": {"id": {"from": "order no"}, "n": {"required": true}}});
    let good = read(&rule(keys.clone()), Csv, " Order No,id,n\n007,x,1").0.remove(0).content.unwrap();
    assert_eq!((&*good.payload, good.key.as_deref()), (r#"{"id":"007","id_2":"x","n":"1"}"#, Some("007")));
    assert_refused(keys.clone(), Csv, "order no,b\n1,2", 0, "required column \"n\"");
    assert_refused(keys, Csv, "n,b\n1,2", 0, "key column");
}

#[test]
fn values_are_typed_exactly_or_not_at_all() {
    for (kind, format, text, expected) in [
        ("integer", None, "09007199254740993", Ok("9007199254740993")),
        ("integer", None, "", Ok("null")),
        ("integer", None, "1.5", Err("whole")),
        ("decimal", None, "(1.234,50 €)", Ok("-1234.50")),
        ("decimal", None, "0.125", Ok("0.125")),
        ("decimal", None, "1.234", Err("`format`")),
        ("decimal", Some("1.234,5"), "1.234", Ok("1234")),
        ("decimal", Some("1.234,5"), "1.5", Err("not a number")),
        ("boolean", None, "Yes", Ok("true")),
        ("date", None, "Jan 31st, 2024", Ok("\"2024-01-31\"")),
        ("date", None, "01/02/2024", Err("`format`")),
        ("date", Some("%d/%m/%Y"), "01/02/2024", Ok("\"2024-02-01\"")),
        ("date", Some("%d/%m/%Y"), "01/02/24", Err("century")),
        ("datetime", None, "1/31/2024 2:05 PM", Ok("\"2024-01-31T14:05:00\"")),
        ("datetime", None, "2024-01-31T14:05:00+02:00", Ok("\"2024-01-31T14:05:00+02:00\"")),
    ] {
        let rule = rule(json!({"fields": {"v": {"type": kind, "format": format}}}));
        match (read(&rule, Csv, format!("a|v\nx|{text}")).0.remove(0).content, expected) {
            (Ok(good), Ok(json)) => assert_eq!(good.payload, format!(r#"{{"a":"x","v":{json}}}"#)),
            (Err(bad), Err(cause)) if bad.reason.contains(cause) && bad.reason.contains(text) => {}
            other => panic!("{text}: {other:?}"),
        }
    }
}

#[test]
fn senseless_rules_are_refused() {
    for (keys, cause) in [
        (json!({"delimiter": ";;"}), "one ASCII character"),
        (json!({"encoding": "klingon"}), "not known"),
        (json!({"format": "xml", "delimiter": ";"}), "does not fit"),
        (json!({"record_types": []}), "detail"),
        (json!({"fields": {"a": {"type": "date", "format": "DD/MM/YYYY"}}}), "%d/%m/%Y"),
    ] {
        assert!(rule(keys).check_records().unwrap_err().contains(cause), "{cause}");
    }
}
