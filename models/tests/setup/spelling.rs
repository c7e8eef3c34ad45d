//! However an editor or a typist has saved the files, the outcome is the same.

use pgsim_workload::MemoryFiles;

use crate::run;

/// All but the quoted text and the data of `COPY` is between tildes, and may be spelled another way.
const SETUP: &str = "~\\set rows 5000
create type mood as enum (~'sad', 'glad'~);
create table notes (id serial primary key, m mood default ~'glad'~, body text) with (fillfactor = 80);
create table tags (id int references notes, tag text);
insert into notes (body) select ~'Crème nº '~ || g from generate_series(1, :rows) g;
copy tags from stdin;~
1\tgrün
2\t\\N
\\.
~create index on notes (lower(body));
vacuum analyze notes;~
";
const SCRIPT: &str = "~\\set id random(1, 5000)
begin;
update notes set body = body || ~'é'~ where id = :id;
insert into tags values (:id, ~'Tag'~);
commit;~
";
const CONF: &str = "~shared_buffers = ~16MB~\nfull_page_writes = off~\n";

/// Changes what is between tildes.
fn retyped(text: &str, change: fn(&str) -> String) -> String {
    let part = |(at, part): (usize, &str)| if at % 2 == 1 { change(part) } else { part.to_owned() };
    text.split('~').enumerate().map(part).collect()
}

fn plain(text: &str) -> String {
    text.replace('~', "")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", plain(text).replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

/// psql's commands and the names of variables have only one case.
fn shouted(text: &str) -> String {
    let kept = [
        ("\\SET ROWS", "\\set rows"),
        (":ROWS", ":rows"),
        ("\\SET ID", "\\SET id"),
        (":ID", ":id"),
    ];
    kept.iter().fold(text.to_uppercase(), |text, (from, to)| text.replace(from, to))
}

fn commented(text: &str) -> String {
    match text {
        CONF => format!("# a remark\n{}", plain(text).replace('\n', " # it's one; too\n")),
        _ => retyped(text, |part| {
            part.replace(";\n", "; -- it's done;\n/* a /* nested */ remark */\n")
                .replace(" where", " /* ; */ where")
        }),
    }
}

type Saver = fn(&str) -> Vec<u8>;

#[test]
fn encodings_line_ends_letter_case_and_comments_change_nothing() {
    let outcome = |save: Saver| {
        let files = [("setup.sql", SETUP), ("script.sql", SCRIPT), ("my.conf", CONF)];
        let files =
            files.iter().fold(MemoryFiles::new(), |all, (name, text)| all.with(name, save(text)));
        let (outcome, _) = run("-t 300 --conf my.conf", &files);
        (outcome.seconds, outcome.wal, outcome.relations, outcome.notes)
    };
    let expected = outcome(|text| plain(text).into());
    assert_eq!((expected.1.fpi, expected.2["tags"].n_tup_ins), (0, 300));
    let savers: [(&str, Saver); 10] = [
        ("CRLF", |text| plain(text).replace('\n', "\r\n").into()),
        ("CR", |text| plain(text).replace('\n', "\r").into()),
        ("a byte-order mark", |text| format!("\u{feff}{}", plain(text)).into()),
        ("UTF-16 LE", |text| utf16(text, u16::to_le_bytes)),
        ("UTF-16 BE", |text| utf16(text, u16::to_be_bytes)),
        ("capitals", |text| retyped(text, shouted).into()),
        ("tabs", |text| retyped(text, |part| part.replace(' ', "\t")).into()),
        ("comments", |text| commented(text).into()),
        ("no last newline", |text| plain(text).trim_end().into()),
        ("no last semicolon", |text| plain(text).trim_end_matches([';', '\n']).into()),
    ];
    for (name, save) in savers {
        assert_eq!(outcome(save), expected, "{name}");
    }
}
