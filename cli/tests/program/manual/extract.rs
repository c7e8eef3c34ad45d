//! Finds the commands in the Markdown pages and in `--help`.

use std::path::Path;

use crate::{Desk, checkout, manners};

/// The labels of fenced blocks that hold no command.
const DATA: [&str; 6] = ["text", "toml", "sql", "csv", "json", "conf"];
/// How a command in running text, or in an indented block, begins.
const PROGRAMS: [&str; 5] = ["pgsim ", "just ", "cargo ", "python3 ", "./"];

/// Commands that belong together, or a whole program in another language.
pub struct Block {
    pub place: String,
    /// The fence's label, or `mention` for a command outside any.
    pub language: String,
    pub text: String,
}

impl Block {
    /// Each on one line, without its comment.
    pub fn commands(&self) -> Vec<String> {
        let joined = self.text.replace("\\\n", " ");
        let bare = |line: &str| {
            let words = line.split_whitespace().take_while(|word| *word != "#");
            words.collect::<Vec<_>>().join(" ")
        };
        joined.lines().map(bare).filter(|line| !line.is_empty()).collect()
    }
}

pub fn blocks() -> Vec<Block> {
    let mut pages = Vec::new();
    find_pages(&checkout(""), "", &mut pages);
    let read = |page: &String| std::fs::read_to_string(checkout(page)).unwrap().replace('\r', "");
    pages.iter().flat_map(|page| of_page(page, &read(page))).chain(of_help()).collect()
}

/// The top folder's pages, and all under `docs` and `validation`.
fn find_pages(folder: &Path, prefix: &str, pages: &mut Vec<String>) {
    let mut entries: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    entries.sort();
    for path in entries {
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if name.ends_with(".md") {
            pages.push(name);
        } else if path.is_dir() && ["docs", "validation"].iter().any(|it| name.starts_with(it)) {
            find_pages(&path, &format!("{name}/"), pages);
        }
    }
}

fn of_page(page: &str, text: &str) -> Vec<Block> {
    let (mut blocks, mut lines) = (Vec::new(), (1..).zip(text.lines()));
    while let Some((number, line)) = lines.next() {
        let block = |language: &str, text: &str| Block {
            place: format!("{page}:{number}"),
            language: language.to_owned(),
            text: text.to_owned(),
        };
        if let Some(language) = line.trim_start().strip_prefix("```") {
            let inside = lines.by_ref().map(|it| it.1).take_while(|line| line.trim() != "```");
            let text: String = inside.map(|line| format!("{line}\n")).collect();
            blocks.extend((!DATA.contains(&language)).then(|| block(language, &text)));
            continue;
        }
        let spans = line.split('`').skip(1).step_by(2).chain(line.strip_prefix("    "));
        let is_command = |span: &&str| {
            let is_script = span.split_once(' ').is_some_and(|(first, _)| first.ends_with(".py"));
            is_script || PROGRAMS.iter().any(|it| span.starts_with(it) && span.contains(' '))
        };
        blocks.extend(spans.filter(is_command).map(|span| block("mention", span)));
    }
    blocks
}

fn of_help() -> Vec<Block> {
    let examples = |command: String| {
        let (place, help) = (format!("{command} --help"), Desk::with(&[]));
        let help = help.run(&place);
        let part = help.split("\n\n").find_map(|it| it.strip_prefix("Example")?.split_once('\n'));
        Block { place, language: "sh".to_owned(), text: part.unwrap().1.to_owned() }
    };
    manners::commands().into_iter().chain([String::new()]).map(examples).collect()
}

#[test]
fn commands_are_found_wherever_a_page_can_have_them() {
    let page = "Try `pgsim list` or `tps`.\n\n    just lint\n\n```sh\npgsim a \\\n  b  # c\n```\n\
                ```toml\nx = '`pgsim no`'\n```\n```\nls\n```\n";
    let found = of_page("p", page).into_iter().map(|it| (it.commands().concat(), it.place));
    let expected =
        [("pgsim list", "p:1"), ("just lint", "p:3"), ("pgsim a b", "p:5"), ("ls", "p:12")];
    assert!(found.eq(expected.map(|(text, place)| (text.to_owned(), place.to_owned()))));
}
