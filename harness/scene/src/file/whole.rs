//! Scripts write whole numbers as `640.0`. These make them integers, and keep every value in its place for errors.

use toml::Spanned;
use toml::de::DeValue;

/// Where a number's point is, if only zeros follow it. Negative zero is no integer.
fn redundant_point(number: &str) -> Option<usize> {
    let (whole, fraction) = number.split_once('.')?;
    let is_whole = whole != "-0" && whole.parse::<i32>().is_ok() && !fraction.is_empty();
    (is_whole && fraction.bytes().all(|digit| digit == b'0')).then_some(whole.len())
}

pub(super) fn in_toml<'a>(text: &'a str, value: &mut Spanned<DeValue<'a>>) {
    let written = &text[value.span()];
    match value.get_mut() {
        DeValue::Table(table) => {
            for (_, value) in table.iter_mut() {
                in_toml(text, value);
            }
        }
        DeValue::Array(items) => {
            for item in items.iter_mut() {
                in_toml(text, item);
            }
        }
        number @ DeValue::Float(_) => {
            if let Some(Ok(whole)) = redundant_point(written).map(|point| DeValue::parse(&written[..point])) {
                *number = whole.into_inner();
            }
        }
        _ => {}
    }
}

/// If a user's build gives serde_json `arbitrary_precision`, a JSON fraction arrives as a table that holds its text.
pub(super) fn restore_numbers(value: &mut toml::Value) {
    let text = value.get("$serde_json::private::Number").and_then(toml::Value::as_str);
    if let Some(number) = text.and_then(|text| text.parse::<f64>().ok()) {
        *value = number.into();
    }
    match value {
        toml::Value::Table(table) => {
            for (_, value) in table.iter_mut() {
                restore_numbers(value);
            }
        }
        toml::Value::Array(items) => {
            for item in items {
                restore_numbers(item);
            }
        }
        _ => {}
    }
}

/// Replaces each redundant `.0` outside strings with spaces, so that errors keep their columns.
pub(super) fn in_json(text: &str) -> String {
    let mut changed = String::with_capacity(text.len());
    let mut is_quoted = false;
    let mut is_escaped = false;
    for piece in text.split_inclusive(['"', '\\', ',', ':', '[', ']', '}', ' ', '\t', '\r', '\n']) {
        let number = piece.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.');
        match redundant_point(number).filter(|_| !is_quoted) {
            Some(point) => {
                changed.extend([&piece[..point], &" ".repeat(number.len() - point), &piece[number.len()..]])
            }
            None => changed.push_str(piece),
        }
        let last_is_unescaped = !is_escaped || piece.len() > 1;
        is_quoted ^= last_is_unescaped && piece.ends_with('"');
        is_escaped = last_is_unescaped && piece.ends_with('\\');
    }
    changed
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_numbers_outside_strings_change() {
        let text = r#"{"a\" 1.0 \\":[2.00,-0.0, 3.5,4.0e1,-5.0],"\n":"6.0","b":7.0}"#;
        assert_eq!(super::in_json(text), r#"{"a\" 1.0 \\":[2   ,-0.0, 3.5,4.0e1,-5  ],"\n":"6.0","b":7  }"#);
    }
}
