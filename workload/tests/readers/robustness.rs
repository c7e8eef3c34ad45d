//! How a file was saved changes nothing, and no file makes a reader panic or hang.

use pgsim_workload::psql::Session;
use pgsim_workload::{DiskFiles, Files, MemoryFiles, Refusal, SourceFile, Workload, split_words};

use crate::assert_refused;

const SAMPLES: [(&str, &str); 3] = [
    ("--conf f", "# größe\nwork_mem = '4 MB'\nsearch_path 'a\\'b' # two\ninclude_if_exists g\n"),
    (
        "-f f",
        "\\set é case when :a is null then ~1 else -2.e1 end \\\n * hash(3)\n\\if :é > 0\n\
         -- pgsim: cpu=1µs\nSELECT 1;\n\\else\nSELECT 'é\n' AS a \\; SELECT 2 \\gset p\n\\endif\n\\sleep 1ms\n",
    ),
    (
        "--setup f",
        "\\set é 'é\\101':x \"b\"\n\\if :{?é}\nSELECT :'é' AS a \\gset\n\\endif\nCOPY t FROM stdin;\né\t1\n\\.\n\
         \\copy t to out\nSELECT $$\n$$;\n",
    ),
];

/// All that is read from one file, as text.
fn digest(line: &str, bytes: &[u8]) -> Result<String, Refusal> {
    let workload = Workload::read(&split_words(line)?, &MemoryFiles::new().with("f", bytes))?;
    let mut digest = format!("{:?}{:?}", workload.assignments, workload.scripts);
    if let Some(setup) = &workload.setup {
        let mut session = Session::new(setup, []);
        while let Some(step) = session.next_step()? {
            digest += &format!("{step:?}");
        }
    }
    Ok(digest)
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    for (line, text) in SAMPLES {
        let windows = text.replace('\n', "\r\n");
        let marked = format!("\u{feff}{windows}");
        let variants: [Vec<u8>; 7] = [
            windows.clone().into(),
            marked.clone().into(),
            text.replace('\n', "\r").into(),
            text.trim_end().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        let expected = digest(line, text.as_bytes()).unwrap();
        for variant in variants {
            assert_eq!(digest(line, &variant).unwrap(), expected);
        }
    }
}

#[test]
fn what_is_not_text_is_refused_unless_it_is_a_comment() {
    assert!(SourceFile::decode("f", b"a = 1 # gr\xf6\xdfe\n-- \xe9\n").is_ok());
    assert_refused(SourceFile::decode("f", b"\r\nSELECT '--\xe9';"), "f:2: this is not UTF-8");
    assert_refused(SourceFile::decode("f", b"PGDMP\x01"), "pg_restore");
    assert_refused(SourceFile::decode("f", b"PK\x03\x04\x14\0"), "workbook");
    assert_refused(SourceFile::decode("f", b"title = \"#1 caf\xe9\""), "not UTF-8");
    assert_refused(
        SourceFile::decode("f", b"-- old Mac\rSELECT '\xe9';"),
        "f:2: this is not UTF-8",
    );
}

#[test]
fn a_damaged_file_is_read_or_refused_with_its_place() {
    for (line, text) in SAMPLES {
        for (at, character) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            let slips = ["", "\\", "'", ":", "(", "\n", "é", "\u{a0}"];
            let damaged = slips.map(|slip| format!("{before}{slip}{after}"));
            for text in damaged.iter().map(String::as_str).chain([before]) {
                let refusal = digest(line, text.as_bytes()).err();
                assert!(refusal.is_none_or(|it| it.position.is_some()), "{text}");
            }
        }
    }
}

#[test]
fn depth_and_growth_are_bounded() {
    for expression in ["(", "1+", "-+", "not ", "abs(", "case when "] {
        let text = format!("\\set a {}1", expression.repeat(100_000));
        assert_refused(digest("-f f", text.as_bytes()), "operations deep");
    }
    let doubling = format!("\\set a 1\n{}", "\\set a :a:a\n".repeat(64));
    assert_refused(digest("--setup f", doubling.as_bytes()), "expand to");
    assert_refused(digest("--setup f", b"\\i f\n\\i f"), "\"f\" includes itself: f -> f");
    let nested: String = (0..40).map(|n| format!("\\set v{n} ':v{0} :v{0}'\n", n + 1)).collect();
    let leaf = "x".repeat(1000);
    let nested = format!("{nested}\\set v40 {leaf}\nSELECT :v0;");
    assert_refused(digest("--setup f", nested.as_bytes()), "expand to over 16 MB");
    let long = format!("SELECT {}", ",".repeat(4_000_000));
    assert_refused(digest("-f f", long.as_bytes()), "words and symbols");
}

#[test]
fn a_cycle_of_includes_is_refused_with_its_files() {
    let files = MemoryFiles::new().with("a", "\\i b").with("b", "\\i c").with("c", "\n\\i ./b");
    let setup = Workload::read(&split_words("--setup a").unwrap(), &files).unwrap().setup.unwrap();
    assert_refused(Session::new(&setup, []).next_step(), "includes itself: b -> c -> b");
}

/// Found by fuzzing: a folder that links to itself gives a faulty file ever new names.
#[test]
fn a_fault_in_endless_includes_is_refused_at_its_line() {
    struct Anywhere;
    impl pgsim_workload::Files for Anywhere {
        fn read(&self, _: &str) -> std::io::Result<Vec<u8>> {
            Ok(format!("{}\\ir a/f\n\\ir b/f", "\\no_such_command\n".repeat(10)).into())
        }

        fn list(&self, _: &str) -> std::io::Result<Vec<String>> {
            Ok(Vec::new())
        }
    }
    let workload = Workload::read(&split_words("--setup f").unwrap(), &Anywhere).unwrap();
    assert_refused(Session::new(&workload.setup.unwrap(), []).next_step(), "f:1: unknown");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("sparse.sql");
    std::fs::File::create(&path).unwrap().set_len((256 << 20) + 1).unwrap();
    let loaded = SourceFile::load("sparse.sql", &DiskFiles::new(env!("CARGO_TARGET_TMPDIR")));
    std::fs::remove_file(path).unwrap();
    assert_refused(loaded, "larger than 256 MB");
}

#[test]
fn what_a_web_page_leaves_in_a_file_is_named() {
    assert_refused(
        digest("-f f", "SELECT 1\nFROM\u{a0}t;".as_bytes()),
        "f:2: this line has a no-break",
    );
    assert_refused(digest("--setup f", "SELECT ‘a’;".as_bytes()), "typographic quote (U+2018)");
    assert_refused(digest("--conf f", "search_path = ‘a, b’".as_bytes()), "typographic quote");
    digest("-f f", "-- it’s\nSELECT '‘a’\u{a0}' AS \"“b”\";".as_bytes()).unwrap();
    let spaced = digest("-f f", b"SELECT 1 \nFROM t;").unwrap();
    assert!(spaced.contains("text: \"SELECT 1\""), "{spaced}");
}

/// Every path leads to one file, as in a folder that links to itself.
struct Everywhere(&'static str);

impl Files for Everywhere {
    fn read(&self, _: &str) -> std::io::Result<Vec<u8>> {
        Ok(self.0.into())
    }

    fn list(&self, _: &str) -> std::io::Result<Vec<String>> {
        Ok(Vec::new())
    }
}

#[test]
fn a_file_that_includes_itself_under_ever_new_names_is_refused() {
    let files = Everywhere("\\ir a/f\n\\ir b/f");
    let setup = Workload::read(&split_words("--setup f").unwrap(), &files).unwrap().setup.unwrap();
    assert_refused(Session::new(&setup, []).next_step(), "nested more than 64 deep");
}
