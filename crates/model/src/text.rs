//! Numbers, ages and long text as the console and the command line write them.

pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 item`, `2,000 items`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

/// A length of time in its largest useful unit, as in `42 s` or `3 h`.
pub fn age(seconds: f64) -> String {
    match seconds.max(0.0) as u64 {
        whole @ 0..120 => format!("{whole} s"),
        whole @ 120..7_200 => format!("{} min", whole / 60),
        whole @ 7_200..172_800 => format!("{} h", whole / 3_600),
        whole => format!("{} d", thousands(whole / 86_400)),
    }
}

/// A duration that was measured, to about three figures, as in `1.25 ms`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..=0.0 => "0 s".to_owned(),
        ..0.000_999_5 => format!("{:.0} µs", seconds * 1e6),
        ..0.999_5 => format!("{} ms", figure(seconds * 1e3)),
        ..120.0 => format!("{} s", figure(seconds)),
        _ => age(seconds),
    }
}

/// A number to about three figures, or whole if it has more.
pub fn figure(number: f64) -> String {
    let text = match number {
        99.95.. => return thousands(number.round() as u64),
        9.995.. => format!("{number:.1}"),
        _ => format!("{:.2}", if number > 0.0 { number.max(0.01) } else { 0.0 }),
    };
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub fn rate(each_second: f64) -> String {
    format!("{}/s", figure(each_second))
}

/// At most `most` characters, and an ellipsis if there were more.
pub fn cut(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped() {
        assert_eq!([0, 999, 1_005, 12_000_300].map(thousands), ["0", "999", "1,005", "12,000,300"]);
        assert_eq!([counted(1, "item"), counted(0, "item")], ["1 item", "0 items"]);
    }

    #[test]
    fn ages_use_one_unit_and_are_never_negative() {
        assert_eq!([-3.0, 119.9, 120.0, 7_200.0, 2e5].map(age), ["0 s", "119 s", "2 min", "2 h", "2 d"]);
    }

    #[test]
    fn measurements_keep_three_figures() {
        assert_eq!(
            [0.0, 0.001, 1.5, 10.0, 99.96, 1234.5].map(figure),
            ["0", "0.01", "1.5", "10", "100", "1,235"]
        );
        assert_eq!([0.000_042, 0.012_34, 0.999_9, 300.0].map(duration), ["42 µs", "12.3 ms", "1 s", "5 min"]);
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!([cut("ééé", 2), cut("éé", 2)], ["éé…", "éé"]);
    }
}
