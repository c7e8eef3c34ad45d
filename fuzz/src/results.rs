//! Stored results: `results.json` as `plot`, `merge` and `run` read it, and the journal.

use pgsim_experiments::{Folder, Named, Results, Sweep};
use pgsim_workload::MemoryFiles;

pub fn run(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let is_journal = input.starts_with(b"{\"generator\":\"pgsim\",");
    let file = folder.path().join(if is_journal { "unfinished.jsonl" } else { "results.json" });
    std::fs::write(&file, input).unwrap();
    if is_journal {
        drop(Folder::claim(folder.path()));
        return;
    }
    if let Ok(experiment) = Named(file.to_str().unwrap()).experiment() {
        let none = MemoryFiles::new();
        let _ = Sweep::new(experiment, &none, &[], &none).map(|sweep| sweep.plan());
    }
    let Ok((_, mut results)) = Folder::open(folder.path()) else { return };
    if results.shard.is_some() {
        let Ok(whole) = Results::merge(vec![(String::new(), results)]) else { return };
        results = whole;
    }
    let _ = (results.to_csv(), results.table(), results.answer(), results.notes());
    results.sensitivity.iter().for_each(|sensitivity| drop(sensitivity.table()));
}
