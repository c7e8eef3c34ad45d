//! Seeded random histories, held to a plain set of rows and to the row-by-row tree.

use std::ops::Bound;

use super::*;

const RELEASES: [u32; 6] = [9, 11, 12, 13, 14, 18];

type Row = (Vec<Value>, Tid);

/// Bounds that own their values.
#[derive(Debug)]
struct Bounds([Bound<Vec<Value>>; 2], Direction);

impl Bounds {
    fn range(&self) -> KeyRange<'_> {
        let [low, high] = self.0.each_ref().map(|bound| bound.as_ref().map(Vec::as_slice));
        KeyRange { low, high }
    }

    fn admit(&self, shape: &Shape, key: &[Value]) -> bool {
        let inside = |bound: &Bound<Vec<Value>>, side| match bound {
            Bound::Included(bound) => {
                shape.same_key(key, bound) || shape.compare(key, bound) == side
            }
            Bound::Excluded(bound) => shape.compare(key, bound) == side,
            Bound::Unbounded => true,
        };
        inside(&self.0[0], std::cmp::Ordering::Greater)
            && inside(&self.0[1], std::cmp::Ordering::Less)
    }
}

/// A tree and the set of live rows that it must agree with.
struct History {
    client: Client,
    live: BTreeSet<Row>,
    dice: Stream,
    /// Keys are drawn from below this.
    spread: u64,
    /// Versions made so far, and transactions.
    clock: u32,
}

impl History {
    fn new(tree: BTree, live: BTreeSet<Row>, seed: u64, spread: u64) -> Self {
        Self {
            client: Client::new(tree),
            live,
            dice: Seed(seed).stream("history", 0),
            spread,
            clock: 0,
        }
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.dice.below(limit)
    }

    fn key(&mut self) -> Vec<Value> {
        let types = self.client.tree.shape.types.clone();
        let value = |ty: &Type| match (self.below(self.spread), ty) {
            (1, _) => Value::Null,
            (n, Type::Text) => format!("{n:0width$}", width = n as usize * 37 % 450).into(),
            // Short enough to be packed, and of several lengths.
            (n, Type::Varchar(_)) => format!("{n:0width$}", width = n as usize % 50).into(),
            (n, _) => Value::Int(n as i64),
        };
        types.iter().map(value).collect()
    }

    fn bounds(&mut self) -> Bounds {
        let (first, second) = (self.key(), self.key());
        let second = if self.below(2) == 0 { first.clone() } else { second };
        let bounds = [first, second].map(|mut key| {
            key.truncate(1 + self.below(self.client.tree.shape.key_columns as u64) as usize);
            match self.below(8) {
                0 => Bound::Unbounded,
                1 | 2 => Bound::Excluded(key),
                _ => Bound::Included(key),
            }
        });
        Bounds(bounds, [Direction::Forward, Direction::Backward][self.below(2) as usize])
    }

    /// A TID that was never used, in no particular order.
    fn tid(&mut self) -> Tid {
        self.clock += 1;
        Tid { block: 1_000_000 + self.below(30) as Block, offset: self.clock as u16 }
    }

    /// A burst of insertions that all descend before any of them inserts, of new keys or of versions
    /// of one row.
    fn insert(&mut self) {
        let versions = self.below(3) == 0;
        let mut key = self.key();
        let mut waiting = Vec::new();
        for _ in 0..self.below(150) {
            key = if versions { key } else { self.key() };
            let tid = self.tid();
            waiting.push((self.client.insertion_leaf(&key, tid), key.clone(), tid));
        }
        for (leaf, key, tid) in waiting {
            self.client.insert_at(leaf, &key, tid, versions);
            if versions && self.below(4) > 0 {
                self.client.heap.dead.insert(tid);
            } else {
                self.live.insert((key, tid));
            }
        }
    }

    fn delete(&mut self) {
        let bounds = self.bounds();
        let Client { tree, heap, .. } = &mut self.client;
        let doomed = self.live.extract_if(.., |row| bounds.admit(&tree.shape, &row.0));
        heap.dead.extend(doomed.take(2000).map(|row| row.1));
    }

    fn vacuum(&mut self, oldest: u32) {
        self.clock += 1;
        self.client.vacuum(Horizon { next: Xid(self.clock), oldest: Xid(oldest) });
        self.client.tree.check();
    }

    /// A scan that others overtake between its leaves. It must return, once each and in order, the
    /// rows that were live from its start to its end.
    fn scan(&mut self) {
        let bounds = self.bounds();
        let (range, shape, began) = (bounds.range(), self.client.tree.shape.clone(), self.clock);
        let mut wanted: Vec<Row> =
            self.live.iter().filter(|row| bounds.admit(&shape, &row.0)).cloned().collect();
        let (mut found, mut cursor) = (Vec::new(), self.client.start(&range, bounds.1));
        let mut interruptions = 0..3;
        while let Some(at) = cursor {
            match self.below(6) {
                0 | 1 if interruptions.next().is_some() => self.insert(),
                2 if interruptions.next().is_some() => {
                    self.delete();
                    self.vacuum(began);
                }
                _ => {}
            }
            cursor = self.client.read(at, &range, bounds.1, &mut found);
        }
        if bounds.1 == Direction::Backward {
            found.reverse();
        }
        let is_old = |tid: Tid| tid.block < 1_000_000 || u32::from(tid.offset) <= began;
        found.retain(|row| is_old(row.1) && self.live.contains(row));
        assert!(found.is_sorted_by(|a, b| shape.compare(&a.0, &b.0).is_le()), "{bounds:?}");
        found.sort();
        wanted.retain(|row| self.live.contains(row));
        assert!(found == wanted, "{} rows for {}, in {bounds:?}", found.len(), wanted.len());
    }

    fn run(&mut self, steps: u32) {
        for _ in 0..steps {
            match self.below(16) {
                0 => self.delete(),
                1 => self.vacuum(self.clock),
                2..=6 => self.scan(),
                _ => self.insert(),
            }
        }
        self.client.tree.check();
        let all = self.client.scan(&KeyRange::ALL, Direction::Forward);
        assert!(all.len() == self.live.len() && BTreeSet::from_iter(all) == self.live);
    }
}

fn shapes() -> [Shape; 5] {
    let mixed = vec![
        Order { descending: true, nulls_first: true },
        Order { descending: false, nulls_first: true },
    ];
    [
        Shape::on(vec![Type::Int8]),
        Shape { fillfactor: 100, ..Shape::on(vec![Type::Text]) },
        Shape { order: mixed.clone(), ..Shape::on(vec![Type::Varchar(None), Type::Int4]) },
        Shape { order: mixed, ..Shape::on(vec![Type::Int4, Type::Text]) },
        Shape { types: vec![Type::Text, Type::Text], ..Shape::on(vec![Type::Text]) },
    ]
}

#[test]
fn scans_find_the_live_rows_whatever_happens_between_calls() {
    let mut kinds = BTreeSet::new();
    let mut seed = 0;
    for release in RELEASES {
        for (shape, spread) in shapes().into_iter().flat_map(|s| [(s.clone(), 12), (s, 3000)]) {
            seed += 1;
            println!("seed {seed}, release {release}");
            let shape = Shape { unique: seed % 3 == 0, ..shape };
            let tree = BTree::new(shape, rules(release));
            let mut history = History::new(tree, BTreeSet::new(), seed, spread);
            history.run(120);
            kinds.extend(history.client.log.iter().map(|record| record.kind.name()));
        }
    }
    let all = Kind::ALL.iter().map(|kind| kind.name()).filter(|name| name.starts_with("Btree/"));
    assert_eq!(kinds, all.collect(), "the histories reach every kind of record");
}

fn assert_same_pages(a: &BTree, b: &BTree) {
    assert_eq!((a.pages(), a.inner_pages(), a.roots), (b.pages(), b.inner_pages(), b.roots));
    for block in 1..a.pages() {
        let [a, b] = [a, b].map(|tree| {
            let page = tree.page(block);
            let tuples: Vec<_> = (0..page.len())
                .map(|at| (page.key(at), page.items()[at], page.tids(at).to_vec()))
                .collect();
            (tree.image(block), page.level, page.prev, page.next, page.high().cloned(), tuples)
        });
        assert!(a == b, "block {block} differs");
    }
}

fn inserted(shape: Shape, rules: Rules, recipe: Recipe) -> BTree {
    let mut client = Client::new(BTree::new(shape, rules));
    for (key, tid) in rows_of(recipe.clone()) {
        client.insert_at(client.insertion_leaf(&key, tid), &key, tid, false);
        client.log.clear();
    }
    client.tree
}

/// The recipe's tree beside the row-by-row one, for a build and for insertions.
fn twins(shape: &Shape, rules: Rules, recipe: Recipe) -> [[BTree; 2]; 2] {
    let shape = || shape.clone();
    [
        [
            BTree::from_recipe(shape(), rules, recipe.clone()),
            build(shape(), rules, rows_of(recipe.clone())),
        ],
        [
            BTree::from_inserted_recipe(shape(), rules, recipe.clone()),
            inserted(shape(), rules, recipe.clone()),
        ],
    ]
}

#[test]
fn a_recipe_has_the_pages_of_the_row_by_row_tree() {
    // At fillfactor 10 a leaf has about 40 rows, so these sizes lie around the third level's start.
    let around_a_full_root = (11_300..11_800).step_by(41).chain((16_200..16_900).step_by(41));
    let sizes = [0, 1, 366, 367, 368, 407, 408, 733, 734, 5000].map(|rows| (90, rows));
    let sizes = sizes.into_iter().chain([(100, 3000), (55, 3000), (10, 40_000)]);
    for (fillfactor, rows) in sizes.chain(around_a_full_root.map(|rows| (10, rows))) {
        for release in [9, 18] {
            println!("release {release}, fillfactor {fillfactor}, {rows} rows");
            let recipe = Recipe { first_key: -50, step: 3, ..load(rows) };
            for [lazy, eager] in
                twins(&Shape { fillfactor, ..primary_key() }, rules(release), recipe.clone())
            {
                lazy.check();
                assert_same_pages(&lazy, &eager);
            }
        }
    }
}

#[test]
fn a_recipe_changes_as_the_row_by_row_tree_does() {
    for (seed, release) in (100..).zip(RELEASES) {
        let (fillfactor, rows) = if seed % 3 == 0 { (10, 13_000) } else { (90, 6000) };
        let recipe = Recipe { first_key: 5, step: 1 + seed as i64 % 2, ..load(rows) };
        let shape = Shape { fillfactor, unique: seed % 4 < 2, ..primary_key() };
        for pair in twins(&shape, rules(release), recipe.clone()) {
            println!("seed {seed}, release {release}");
            let [lazy, eager] = pair.map(|mut tree| {
                tree.target = None;
                let spread = recipe.key(rows) as u64 + 20;
                let mut history =
                    History::new(tree, rows_of(recipe.clone()).collect(), seed, spread);
                history.run(50);
                history.client
            });
            assert_same_pages(&lazy.tree, &eager.tree);
            assert!(lazy.log == eager.log && lazy.heap == eager.heap);
        }
    }
}
