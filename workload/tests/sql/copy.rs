use super::*;

/// Each row, with its fields between bars.
fn rows(data: &str, format: &CopyFormat) -> Result<Vec<String>, Refusal> {
    let show = |(_, row): (_, CopyRow)| {
        row.iter().map(|field| field.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join("|")
    };
    decode_copy(data, format, &start()).map(|row| row.map(show)).collect()
}

#[test]
fn text_rows_are_unescaped_after_nulls_are_found() {
    let data = "1\t\\N\t\\\\N\r\na\\tb\\\tc\t\t\\303\\251\n\n\\.\nunread\n";
    assert_eq!(rows(data, &CopyFormat::text()).unwrap(), ["1|NULL|\\N", "a\tb\tc||é", ""]);
}

#[test]
fn a_quoted_csv_field_is_never_null() {
    let format = CopyFormat { header: true, ..CopyFormat::csv() };
    let data = "a,b,c\n,\"\",\"x\"\"y\"\r\n\"two\nlines\",\",\",last";
    assert_eq!(rows(data, &format).unwrap(), ["NULL||x\"y", "two\nlines|,|last"]);

    let format = CopyFormat { escape: '\\', delimiter: ';', ..CopyFormat::csv() };
    assert_eq!(rows(r#""a\"\\\b";c\"#, &format).unwrap(), [r#"a"\\b|c\"#]);
}

#[test]
fn bad_data_is_refused_at_its_line() {
    for (data, format) in [("a\n\"b\n", CopyFormat::csv()), ("a\n\\xff\n", CopyFormat::text())] {
        assert_eq!(rows(data, &format).unwrap_err().position.unwrap().line, 2);
    }
}
