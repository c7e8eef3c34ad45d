//! One behaviour at a time.

use super::store::View;
use super::*;

fn leaves_read(tree: &BTree, key: i64) -> usize {
    let key = [Value::Int(key)];
    let range = KeyRange::equal(&key);
    let first = tree.descend(&range, Direction::Forward).pop().map(Cursor::from);
    let mut matches = Matches::default();
    let next = |at: &Cursor| tree.read_leaf(*at, &range, Direction::Forward, &mut matches);
    std::iter::successors(first, next).count()
}

fn stored_pages(tree: &BTree) -> usize {
    (1..tree.pages()).filter(|block| matches!(tree.store.view(*block), View::Stored(_))).count()
}

#[test]
fn a_tree_can_be_copied_to_another_thread() {
    let tree = BTree::from_recipe(primary_key(), rules(18), load(1000));
    let copy = std::thread::scope(|scope| scope.spawn(|| tree.clone()).join().unwrap());
    assert_eq!(copy.pages(), tree.pages());
}

/// The sizes of `pgbench_accounts_pkey` after `pgbench -i`.
#[test]
fn the_accounts_key_has_its_real_size() {
    for release in [9, 14, 18] {
        for (scale, pages, height) in [(1, 276, 2), (10, 2745, 3)] {
            let tree = BTree::from_recipe(primary_key(), rules(release), load(scale * 100_000));
            assert_eq!((tree.pages(), tree.height()), (pages, height));
        }
    }
}

#[test]
fn a_billion_rows_are_searched_changed_and_vacuumed_without_storing_a_page() {
    let recipe = load(1_000_000_000);
    let mut client = Client::new(BTree::from_recipe(primary_key(), rules(18), recipe.clone()));
    assert_eq!(client.tree.height(), 4);
    for row in (0..recipe.rows).step_by(9_999_991) {
        let key = [Value::Int(recipe.key(row))];
        let equal = KeyRange::equal(&key);
        assert_eq!(client.scan(&equal, Direction::Forward), [(key.to_vec(), recipe.tid(row))]);
        let moved = recipe.tid(recipe.rows + row);
        client.insert(&key, moved, true);
        client.heap.dead.insert(recipe.tid(row));
        assert_eq!(client.scan(&equal, Direction::Backward), [(key.to_vec(), moved)]);
    }
    client.vacuum(quiet(10));
    assert_eq!(client.logged(Kind::BtreeVacuum), client.logged(Kind::BtreeInsertLeaf));
    assert_eq!(stored_pages(&client.tree), 0);
}

#[test]
fn the_high_key_saves_a_lookup_at_the_edge_of_a_leaf_its_second_page() {
    for (release, pages) in [(9, 2), (12, 1)] {
        let tree = BTree::from_recipe(primary_key(), rules(release), load(1000));
        // The first leaf has the keys 1 to 366.
        assert_eq!([365, 366, 367, 368].map(|key| leaves_read(&tree, key)), [1, pages, pages, 1]);
    }
}

#[test]
fn ascending_insertions_into_a_tall_tree_skip_the_descent() {
    for (release, rows, blocks) in [(10, 200_000, 3), (11, 200_000, 1), (11, 2000, 2)] {
        let recipe = load(rows);
        let mut client =
            Client::new(BTree::from_recipe(primary_key(), rules(release), recipe.clone()));
        client.insert(&[Value::Int(300_000)], recipe.tid(rows), false);
        let path = |key| client.tree.descend_to_insert(&[Value::Int(key)], recipe.tid(rows + 1));
        assert_eq!(path(300_001).len(), blocks);
        assert_eq!(path(0).len() as u32, client.tree.height());
    }
}

#[test]
fn a_posting_list_is_killed_only_as_a_whole() {
    let tids = [0, 1, 2].map(|row| load(3).tid(row));
    let rows = tids.into_iter().map(|tid| (vec![Value::Int(7)], tid));
    let mut client = Client::new(build(Shape::on(vec![Type::Int4]), rules(13), rows));
    assert!(!client.tree.kill(1, &tids[..2]));
    assert_eq!(client.scan(&KeyRange::ALL, Direction::Forward).len(), 3);
    assert!(client.tree.kill(1, &tids));
    assert!(!client.tree.kill(1, &tids));
    assert_eq!(client.scan(&KeyRange::ALL, Direction::Forward), []);
}

#[test]
fn deleted_pages_are_used_again_once_no_scan_can_reach_them() {
    let recipe = load(10_000);
    let mut client = Client::new(BTree::from_recipe(primary_key(), rules(18), recipe.clone()));
    let mut later_rows = rows_of(load(20_000)).skip(10_000);
    let mut growth = |client: &mut Client| {
        let before = client.tree.pages();
        later_rows.by_ref().take(2000).for_each(|(key, tid)| client.insert(&key, tid, false));
        client.tree.check();
        client.tree.pages() - before
    };
    client.heap.dead.extend((0..5000).map(|row| recipe.tid(row)));
    client.vacuum(quiet(10));
    assert_eq!(client.logged(Kind::BtreeUnlinkPage), 5000 / 366);
    assert!(client.tree.clean_up(quiet(10), &mut client.log));
    assert!(growth(&mut client) > 0);
    assert!(client.tree.clean_up(quiet(11), &mut client.log));
    assert_eq!(growth(&mut client), 0);
    assert!(!client.tree.clean_up(quiet(12), &mut client.log));
}

#[test]
fn a_unique_build_refuses_equal_keys_but_not_nulls() {
    let tids = [load(2).tid(0), load(2).tid(1)];
    let twice = |key: Value| {
        try_build(primary_key(), rules(18), tids.iter().map(|tid| (vec![key.clone()], *tid)))
    };
    assert_eq!(twice(Value::Int(4)).err(), Some(BuildError::Duplicate(vec![Value::Int(4)])));
    assert_eq!(twice(Value::Null).unwrap().pages(), 2);
}

/// The limits are those in the real servers' "index row size exceeds maximum".
#[test]
fn a_key_may_take_a_third_of_a_page() {
    let shape = Shape::on(vec![Type::Text; 8]);
    let key = vec![Value::text("x".repeat(334)); 8];
    let build = |release| try_build(shape.clone(), rules(release), [(key.clone(), Tid::default())]);
    assert_eq!(build(12).err(), Some(BuildError::TooWide(TooWide { bytes: 2728, limit: 2704 })));
    assert_eq!(build(11).err(), Some(BuildError::TooWide(TooWide { bytes: 2728, limit: 2712 })));
}

#[test]
fn a_descent_ends_on_its_keys_leaf_among_keys_too_long_to_pack() {
    let shape = Shape { fillfactor: 10, ..Shape::on(vec![Type::Text, Type::Int4]) };
    let key = |row: u32| {
        let tail = "x".repeat(if (100..200).contains(&row) { 70 } else { 0 });
        vec![format!("{row:06}{tail}").into(), Value::Int(1)]
    };
    let rows = || (0..30_000).map(|row| (key(row), Tid { block: row, offset: 1 }));
    let mut client = Client::new(BTree::new(shape, rules(18)));
    rows().for_each(|(key, tid)| client.insert(&key, tid, false));
    let (tree, mut found) = (client.tree, Matches::default());
    for (key, tid) in rows() {
        let range = KeyRange::equal(&key);
        let leaf = *tree.descend(&range, Direction::Forward).last().unwrap();
        tree.read_leaf(leaf, &range, Direction::Forward, &mut found);
        assert_eq!(found.tids[..], [tid]);
    }
}
