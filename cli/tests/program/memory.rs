//! Lack of memory ends the program with a message, and not with a signal.

use std::process::Command;

use crate::Desk;

#[test]
fn whatever_outgrows_the_memory_stops_with_a_message() {
    let desk = Desk::with(&[
        ("one.sql", "SELECT 1;"),
        (
            "growing.sql",
            "SELECT array_agg(repeat('x', 99999) || g) FROM generate_series(1, 99999) g;",
        ),
        ("sudden.sql", "SELECT length(repeat('x', 900000000));"),
        ("long.sql", &format!("VALUES (0){};", ",(1)".repeat(500_000))),
    ]);
    for line in [
        "bench -n -f growing.sql",
        "bench -n -f sudden.sql",
        "bench -n -f long.sql",
        "bench -n -f one.sql --setup growing.sql",
        "bench -n -f growing.sql --sweep var.a=1,2 --parallel 1",
    ] {
        let mut shell = Command::new("sh");
        shell.args(["-c", "ulimit -v 400000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_pgsim")]);
        let output = shell.args(line.split(' ')).current_dir(desk.path("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains("memory"), "{line}\n{message}");
    }
}
