//! Failures in Markdown, for a job's summary or a comment on a pull request.

use viewproof_base::counted;

/// GitHub refuses a step's summary of over 1 MiB.
const MAX_BYTES: usize = 900 << 10;
const MAX_DETAILS_BYTES: usize = 8 << 10;

/// Returns more backticks than any run of them in the text, so that nothing in it is read as Markdown.
fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Takes each failure's name and details. `passed` is how many other inputs passed, where that is known.
pub fn markdown(failures: &[(String, String)], passed: Option<usize>) -> String {
    let passed = passed.map_or(String::new(), |count| format!(", {count} passed"));
    let mut text = format!("## Viewproof: {}{passed}\n", counted(failures.len(), "failure"));
    for (place, (name, details)) in failures.iter().enumerate() {
        let name = name.replace(char::is_control, " ");
        let tick = fence_for(&name, 1);
        let kept = &details[..details.floor_char_boundary(MAX_DETAILS_BYTES)];
        let cut = if kept.len() < details.len() { " …" } else { "" };
        let fence = fence_for(kept, 3);
        let section = format!("\n### {tick} {name} {tick}\n\n{fence}diff\n{kept}{cut}\n{fence}\n");
        if text.len() + section.len() > MAX_BYTES {
            text += &format!("\nThere is no room here for {} more.\n", failures.len() - place);
            break;
        }
        text += &section;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_s_text_cannot_end_its_block() {
        let text = markdown(&[("a`b\n# c".into(), "```\n<img>".into())], Some(2));
        assert_eq!(
            text,
            "## Viewproof: 1 failure, 2 passed\n\n### `` a`b # c ``\n\n````diff\n```\n<img>\n````\n"
        );
    }

    #[test]
    fn a_long_summary_fits_and_counts_what_it_leaves_out() {
        let text = markdown(&vec![("a".into(), "é".repeat(9000)); 500], None);
        let left_out = 500 - text.matches("### ").count();
        assert!(text.len() < 1 << 20 && text.ends_with(&format!("for {left_out} more.\n")));
    }
}
