//! A command line in one string, split as a POSIX shell would split it. Nothing is expanded.

use crate::Refusal;

/// Splits at white space, honouring single quotes, double quotes and backslashes.
///
/// ```
/// let words = pgsim_workload::split_words("--init='-s 300' -f my\\ script.sql").unwrap();
/// assert_eq!(words, ["--init=-s 300", "-f", "my script.sql"]);
/// ```
pub fn split_words(line: &str) -> Result<Vec<String>, Refusal> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let escapes = |next: &char| quote.is_none() || "\"\\$`\n".contains(*next);
                match characters.next_if(escapes) {
                    Some('\n') => {}
                    escaped => word.get_or_insert_default().push(escaped.unwrap_or('\\')),
                }
            }
            (None, _) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(open) = quote {
        let message = format!("the quote {open} is never closed in: {line}");
        return Err(Refusal::new(message, format!("add the closing {open}")));
    }
    words.extend(word);
    Ok(words)
}
