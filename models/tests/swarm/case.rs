//! One seed's files and command line.

use std::collections::BTreeMap;
use std::path::Path;

use pgsim_models::Scenario;
use pgsim_workload::{MemoryFiles, Refusal, Release, Workload, split_words};

use crate::dice::Dice;
use crate::schema::Schema;
use crate::{parameters, scripts};

#[derive(Clone)]
pub struct Case {
    seed: u64,
    /// The part of the command line that the rest makes no sense without.
    head: String,
    /// Any of these can be left out.
    pub flags: Vec<String>,
    files: BTreeMap<String, String>,
}

impl Case {
    pub fn draw(seed: u64) -> Self {
        let dice = &mut Dice::new(seed, "case");
        let release = if dice.one_in(3) { Release::LATEST } else { dice.pick(&Release::ALL) };
        let schema = Schema::draw(&mut Dice::new(seed, "schema"), release);
        let clients = dice.pick(&[1, 2, 3, 4, 6, 8, 8, 12, 16, 32]);
        let is_timed = dice.one_in(2);
        let length = if is_timed { "-T 3".into() } else { format!("-t {}", 160 / clients) };
        let mut case = Self {
            seed,
            head: format!(
                "--postgres {release} --random-seed {seed} --setup setup.sql -c {clients} {length}"
            ),
            flags: Vec::new(),
            files: BTreeMap::from([("setup.sql".into(), schema.sql.clone())]),
        };
        // Pauses bound the work of a timed run on any machine, and wake the clients together.
        let pause = format!(
            "\\if random(1, {}) = 1\n\\sleep 1 s\n\\endif\n",
            if is_timed { (60 / clients).max(2) } else { dice.pick(&[10, 1_000_000]) }
        );
        let scripts = &mut Dice::new(seed, "scripts");
        for (name, weight, text) in scripts::draw(scripts, &schema) {
            case.files.insert(format!("{name}.sql"), format!("{pause}{text}"));
            case.flags.push(format!("-f {name}.sql@{weight}"));
        }
        if is_timed {
            case.add_events(scripts, &schema);
        }
        case.add_pgbench_flags(dice, clients);
        case.flags.extend(parameters::draw(seed, release));
        case
    }

    fn add_events(&mut self, dice: &mut Dice, schema: &Schema) {
        for number in 0..dice.between(0, 4) {
            let set = format!("--set event.e{number}");
            // The clients are busy just after each whole second.
            let at = dice.between(0, 2) * 1_000_000 + dice.between(0, 8_000);
            let until = at + dice.pick(&[1_000, 1_000_000, 1_500_000]);
            let sql = scripts::event(dice, schema, number);
            self.flags.push(format!("{set}.at={at}us {set}.until={until}us {set}.sql=\"{sql}\""));
        }
        if dice.one_in(4) {
            let script = self.flags[0].clone();
            self.flags
                .push(format!("--set 'group.more.bench={script} -c 3' --set group.more.start=1"));
        }
    }

    fn add_pgbench_flags(&mut self, dice: &mut Dice, clients: u64) {
        let flags = [
            (2, format!("-j {}", dice.between(1, clients))),
            (2, format!("-M {}", dice.pick(&["extended", "prepared", "prepared"]))),
            (3, format!("--max-tries {}", dice.between(2, 4))),
            (10, format!("-R {}", dice.pick(&[20, 2_000, 1_000_000]))),
            (12, "-C".into()),
            (6, "-P 1".into()),
            (8, format!("--age {}", dice.pick(&[1, 50, 300]))),
            (8, format!("--warmup {}", dice.pick(&[0.001, 1.0]))),
            (8, format!("--set pgbench.pool={}", dice.between(1, clients + 1))),
            (12, format!("--set pgbench.idle={}", dice.between(1, 40))),
            (3, format!("--set cache.start={}", dice.pick(&["warm", "cold"]))),
        ];
        self.flags.extend(flags.into_iter().filter(|(odds, _)| dice.one_in(*odds)).map(|it| it.1));
    }

    fn line(&self) -> String {
        format!("{} {}", self.head, self.flags.join(" "))
    }

    pub fn scenario(&self) -> Result<Scenario, Refusal> {
        let files =
            self.files.iter().fold(MemoryFiles::new(), |all, (name, text)| all.with(name, &**text));
        Scenario::new(&Workload::read(&split_words(&self.line())?, &files)?, &[])
    }

    /// Writes the files, and gives the command that runs them.
    pub fn save(&self) -> String {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("swarm/{}", self.seed));
        std::fs::create_dir_all(&folder).unwrap();
        for (name, text) in &self.files {
            std::fs::write(folder.join(name), text).unwrap();
        }
        format!("cd {} && pgsim bench {}", folder.display(), self.line())
    }
}
