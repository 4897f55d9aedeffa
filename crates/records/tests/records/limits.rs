use backroom_model::FileFormat::{Csv, Json, JsonLines, Xml};
use serde_json::json;

use crate::assert_refused;

#[test]
fn what_is_over_a_limit_is_refused() {
    let long = "x".repeat(17 << 20);
    for (format, start) in [(Csv, ""), (Json, "[\""), (JsonLines, "\""), (Xml, "<r><o>")] {
        assert_refused(json!({}), format, format!("{start}{long}"), 0, "16 MiB");
    }
    assert_refused(json!({}), Json, "[".repeat(200), 0, "nesting");
    assert_refused(json!({}), Xml, "<a>".repeat(200), 0, "nesting");
    assert_refused(json!({}), Csv, "a,".repeat(10_001), 0, "10,000 columns");
}

#[test]
fn damaged_files_give_only_what_can_be_stored() {
    let typed = json!({"fields": {"a": {"type": "decimal"}, "b": {"type": "datetime"}}});
    let rules = [json!({}), typed, json!({"record_path": "r/o"})].map(crate::rule);
    let files = [
        (Csv, "a,b,c\n\"1,5\",2024-01-31 10:00,é\n2,,\"x\ny\"\n"),
        (Json, r#"[{"a":1.5,"b":"2024-01-31T10:00Z","r":{"o":["\u00e9é"]}},{}]"#),
        (JsonLines, "{\"a\":1e5}\n{\"b\":\"é\"}\n"),
        (Xml, "<r><o a='1'><b>é&amp;</b><![CDATA[x]]></o><o/></r>"),
    ];
    let damage: Vec<char> = "\"\\,;<>&[]{}:/ \r\n\0é1\u{FEFF}\u{1A}".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let ((format, file), rule) = (files[random.usize(..4)], &rules[random.usize(..3)]);
        let mut file: Vec<char> = file.chars().collect();
        for _ in 0..random.u8(1..5) {
            let at = random.usize(..file.len());
            file.splice(at..at + random.usize(..2), [damage[random.usize(..damage.len())]]);
        }
        let file = String::from_iter(file);
        for record in crate::read(rule, format, &file).0 {
            let mended = |bad: backroom_records::Bad| backroom_records::read_mended(rule, format, &bad.text);
            if let Ok(good) = record.content.or_else(mended) {
                let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&good.payload).is_ok();
                assert!(is_json && !good.payload.contains('\0'), "{file:?}");
            }
        }
    }
}
