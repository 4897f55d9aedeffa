use backroom_model::FileFormat::Csv;
use backroom_records::read_mended;
use serde_json::{Value, json};

use crate::{assert_refused, payloads, read, rule};

#[test]
fn saved_files_read_as_the_clean_one() {
    for file in [
        "id,name\n007,Zoë",
        "sep=;\r\nid;name\r\n;\r\n007;Zoë\r\n\u{1A}",
        "Orders, May\n\nid|name\n007|Zoë\n",
        "Orders,\nid,name\n007,Zoë\n,,,\n",
        "id, name\n007, \"Zoë\"\n",
        "id,name,\n007,Zoë,\n",
    ] {
        assert_eq!(payloads(json!({}), Csv, file), [r#"{"id":"007","name":"Zoë"}"#], "{file:?}");
    }
    assert_eq!(payloads(json!({}), Csv, "a,,a\n1,2,3"), [r#"{"a":"1","column_2":"2","a_2":"3"}"#]);
    assert_eq!(payloads(json!({}), Csv, "a\nx\ny,z\nw"), [r#"{"a":"x"}"#, "bad 3", r#"{"a":"w"}"#]);
    let named = json!({"columns": ["a", "b"], "skip_lines": 1, "delimiter": "tab"});
    assert_eq!(payloads(named, Csv, "x\r\n1\t2"), [r#"{"a":"1","b":"2"}"#]);
    assert!(payloads(json!({}), Csv, "").is_empty() && payloads(json!({}), Csv, "a,b\n").is_empty());
}

#[test]
fn doubt_is_refused() {
    assert_refused(json!({}), Csv, "a,b;c\n1,2;3", 0, "`delimiter`");
    assert_refused(json!({}), Csv, "amount\n1,5\n2,5", 0, "`skip_lines`");
    assert_refused(json!({}), Csv, "Who,,Sum,\nid,name,net,tax\n1,x,2,3", 0, "`skip_lines`");
    assert_refused(json!({}), Csv, b"a\n\xC3\xA9\n\xE9\n", 0, "line 3");
    assert_refused(json!({}), Csv, b"PK\x03\x04", 0, "spreadsheet");
}

#[test]
fn a_late_byte_decides_the_encoding() {
    let file = [b"a,b\n", &b"1,2\n".repeat(50_000)[..], b"3,\x80\n"].concat();
    assert_eq!(payloads(json!({}), Csv, file)[50_000], r#"{"a":"3","b":"€"}"#);
}

#[test]
fn bad_rows_keep_their_lines_and_can_be_mended() {
    let file = "a;b\r\n\r\n1;\"x\r\ny\"\r\n2;\"open\r\n3;\"z\"\r\n4\r\n5;\0\r\n";
    let expected = [r#"{"a":"1","b":"x\r\ny"}"#, "bad 5", r#"{"a":"3","b":"z"}"#, "bad 7", "bad 8"];
    assert_eq!(payloads(json!({}), Csv, file), expected);
    let rule = rule(json!({}));
    let text = read(&rule, Csv, file).0.remove(1).content.unwrap_err().text;
    assert_eq!(text, "a;b\n2;\"open");
    assert!(read_mended(&rule, Csv, &text).unwrap_err().contains("quote"));
    assert_eq!(read_mended(&rule, Csv, &(text + "\"")).unwrap().payload, r#"{"a":"2","b":"open"}"#);
}

#[test]
fn any_dialect_and_encoding_round_trips() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let ending = [csv::Terminator::CRLF, csv::Terminator::Any(b'\n'), csv::Terminator::Any(b'\r')];
        let mut writer = csv::WriterBuilder::new()
            .delimiter(b",;\t|"[random.usize(..4)])
            .terminator(ending[random.usize(..3)])
            .from_writer(Vec::new());
        writer.write_record(["id", "b", "c"]).unwrap();
        let mut expected = Vec::new();
        for id in 0..if seed % 50 == 0 { 6000 } else { random.usize(1..9) } {
            let pieces = ["a", "é ", "0", " ", ",", ";", "\t", "|", "\"", "\n", "\r\n", "\\"];
            let [b, c]: [String; 2] =
                [(); 2].map(|()| (0..random.u8(..6)).map(|_| pieces[random.usize(..12)]).collect());
            writer.write_record([&id.to_string(), &b, &c]).unwrap();
            expected.push(json!({"id": id.to_string(), "b": b, "c": c}));
        }
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let marked = format!("{}{text}", if random.bool() { "\u{FEFF}" } else { "" });
        let file: Vec<u8> = match random.u8(..4) {
            0 => marked.into_bytes(),
            1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            2 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
        };
        let found = payloads(json!({}), Csv, file);
        let found: Vec<Value> = found.iter().map(|json| serde_json::from_str(json).unwrap()).collect();
        assert!(found == expected, "seed {seed}");
    }
}
