//! Text in a shell's command line.

/// `word`, written so that a POSIX shell takes it as one word and expands nothing.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+.,/:@%".contains(c);
    // At the start of a word, some shells expand an equals sign.
    match word.starts_with(is_plain) && word.chars().all(|c| is_plain(c) || c == '=') {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', "'\\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_word_comes_back_as_it_was() {
        let words = ["", "--init=-s 3", "it's", "=a", "$(b) `c` \\ \"d\"\n<e>&"];
        assert_eq!(pgsim_workload::split_words(&words.map(quote).join(" ")).unwrap(), words);
    }
}
