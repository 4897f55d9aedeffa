use backroom_model::FileFormat::{Fixed, Json, JsonLines, Xml};
use backroom_records::read_mended;
use serde_json::json;

use crate::{assert_refused, payloads, read, rule};

#[test]
fn json_stays_exact() {
    let record = r#"{"n":9007199254740993,"d":0.10000000000000000001}"#;
    let file = format!(r#"{{"skip":["]"],"data":{{"orders":[{record},{{"n":"\u0000"}}]}}}}"#);
    let keys = json!({"record_path": "data/orders", "fields": {"n": {"type": "integer"}}});
    assert_eq!(payloads(keys, Json, &file), [record, "bad 1"]);
    assert_refused(json!({"record_path": "orders"}), Json, file, 0, "`record_path`");
    assert_refused(json!({}), Json, "[{},\n{\"a\":", 1, "line 2");
    for format in [Json, JsonLines] {
        assert_eq!(payloads(json!({}), format, "{\"a\":\n{}\n\n{ }"), ["bad 1", "{}", "{ }"]);
    }
}

#[test]
fn xml_becomes_objects_and_expands_no_entity() {
    let file = "<!DOCTYPE r [<!ENTITY e SYSTEM 'absent'>]>\n<r xmlns:n='n'>\n<n:o id='1'><l>a&amp;b</l>\
                <l u='kg'>2</l><c><![CDATA[ <x>]]></c></n:o>\n<o><l>&e;</l></o></r>";
    let keys = json!({"record_path": "r/o"});
    let first = r##"{"id":"1","l":["a&b",{"u":"kg","#text":"2"}],"c":" <x>"}"##;
    assert_eq!(payloads(keys.clone(), Xml, file), [first, "bad 4"]);
    let text = read(&rule(keys.clone()), Xml, file).0.remove(1).content.unwrap_err().text;
    assert_eq!(read_mended(&rule(keys), Xml, &text.replace("&e;", "x")).unwrap().payload, r#"{"l":"x"}"#);
    let declared = b"<?xml version='1.0' encoding='ISO-8859-15'?><r><o a='\xA4'/></r>";
    assert_eq!(payloads(json!({}), Xml, declared), [r#"{"a":"€"}"#]);
    assert!(payloads(json!({}), Xml, "<r/>").is_empty());
    assert_refused(json!({}), Xml, "<r><o/>\n<o>", 1, "line 2");
    assert_refused(json!({"record_path": "r/x"}), Xml, "<r><o/></r>", 0, "`record_path`");
}

#[test]
fn fixed_width_files_are_checked_by_their_trailer() {
    let column = |name: &str| json!([{"name": name, "start": 2, "width": 4}]);
    let keys = json!({"record_types": [
        {"role": "header", "starts_with": "H", "columns": column("batch")},
        {"starts_with": "D", "columns": column("name")},
        {"role": "trailer", "starts_with": "T", "columns": column("n"), "count": "n"},
    ]});
    let record = r#"{"name":"Zoë","header":{"batch":"07"}}"#;
    assert_eq!(payloads(keys.clone(), Fixed, "H07\nDZoë x\n?\nT0001"), [record, "bad 3"]);
    assert_eq!(read_mended(&rule(keys.clone()), Fixed, "H07\nDZoë").unwrap().payload, record);
    assert_refused(keys.clone(), Fixed, "H07\nDZoë\nT0002", 0, "line 3: the trailer counts");
    assert_refused(keys, Fixed, "H07\nDZoë\n", 0, "no trailer");
}
