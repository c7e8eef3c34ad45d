//! An index's columns, and the order of its entries.

use std::cmp::Ordering;

use super::page::Item;
use crate::postgres::datum::{Type, Value};
use crate::postgres::ids::Tid;
use crate::postgres::toast;

/// How one key column sorts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    #[inline]
    pub fn compare(self, a: &Value, b: &Value) -> Ordering {
        let ascending = match (a, b) {
            (Value::Int(a), Value::Int(b)) | (Value::Timestamp(a), Value::Timestamp(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) => a.as_bytes().cmp(b.as_bytes()),
            (Value::Null, _) | (_, Value::Null) => {
                let nulls_last = a.is_null().cmp(&b.is_null());
                return if self.nulls_first { nulls_last.reverse() } else { nulls_last };
            }
            _ => a.cmp(b),
        };
        if self.descending { ascending.reverse() } else { ascending }
    }
}

/// What `CREATE INDEX` said.
#[derive(Clone, Debug)]
pub struct Shape {
    pub types: Vec<Type>,
    /// How many of the columns are keys. The rest are `INCLUDE` columns.
    pub key_columns: usize,
    /// One for each key column.
    pub order: Vec<Order>,
    pub unique: bool,
    /// In percent; 90 unless the index says otherwise.
    pub fillfactor: u8,
    /// The option `deduplicate_items`. The tree itself knows which types rule deduplication out.
    pub deduplicate: bool,
    /// Its first key compares by a collation other than C, which costs more.
    pub collated: bool,
}

/// Where a search stops among the entries that equal its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tie {
    /// Before them all, and on the left of every equal separator.
    BeforePivots,
    /// Before them all, but on the right of a separator that is exactly the key. Its truncation
    /// proves that no such entry is on its left.
    Before,
    /// At the place of this heap TID.
    At(Tid),
    /// After them all.
    After,
}

/// A place in the index's order, between two entries: an insertion scan key.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe<'a> {
    /// Leading key columns.
    pub key: &'a [Value],
    pub tie: Tie,
}

impl Probe<'_> {
    /// Whether the probe lies after an item that equals it in every column that both have.
    #[inline]
    pub(super) fn follows_equal(self, item: &Item) -> bool {
        let kept = usize::from(item.kept);
        match self.tie {
            _ if self.key.len() > kept => true, // A cut column is minus infinity.
            Tie::BeforePivots => false,
            Tie::Before => self.key.len() == kept,
            Tie::At(tid) => item.kept != Item::WHOLE || item.tid < tid,
            Tie::After => true,
        }
    }
}

impl Shape {
    /// An index on these columns with every default: ascending, not unique, fillfactor 90.
    pub fn on(types: Vec<Type>) -> Self {
        let key_columns = types.len();
        let order = vec![Order::default(); key_columns];
        Self {
            types,
            key_columns,
            order,
            unique: false,
            fillfactor: 90,
            deduplicate: true,
            collated: false,
        }
    }

    pub(super) fn assert_valid(&self) {
        assert!((1..=self.width()).contains(&self.key_columns), "an index has key columns");
        assert!(self.width() < usize::from(Item::WHOLE), "too many columns");
        assert_eq!(self.order.len(), self.key_columns, "each key column has an order");
        assert!((10..=100).contains(&self.fillfactor), "a fillfactor is from 10 to 100");
    }

    /// The number of values in an entry.
    pub(super) fn width(&self) -> usize {
        self.types.len()
    }

    pub(super) fn has_included_columns(&self) -> bool {
        self.width() > self.key_columns
    }

    /// Follows `_bt_allequalimage`: merging is safe only if equal keys have equal bytes.
    pub(super) fn may_deduplicate(&self) -> bool {
        self.deduplicate
            && !self.has_included_columns()
            && self.types.iter().all(Type::has_equal_images)
    }

    /// The aligned length of an index tuple with these leading columns.
    pub(super) fn tuple_bytes(&self, key: &[Value]) -> u32 {
        toast::index_tuple_len(&self.types[..key.len()], key) as u32
    }

    /// Whether uniqueness applies to this key. NULLs are never equal to each other.
    pub(super) fn checks_uniqueness(&self, key: &[Value]) -> bool {
        self.unique && !key[..self.key_columns].iter().any(Value::is_null)
    }

    /// Compares, in index order, the key columns that both sides have.
    #[inline]
    pub fn compare(&self, a: &[Value], b: &[Value]) -> Ordering {
        for ((a, b), order) in a.iter().zip(b).zip(&self.order) {
            let ordering = order.compare(a, b);
            if ordering.is_ne() {
                return ordering;
            }
        }
        Ordering::Equal
    }

    #[inline]
    pub(super) fn same_key(&self, a: &[Value], b: &[Value]) -> bool {
        a.iter().zip(b).take(self.key_columns).all(|pair| match pair {
            (Value::Int(a), Value::Int(b)) | (Value::Timestamp(a), Value::Timestamp(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => a == b,
            (a, b) => a == b,
        })
    }

    /// Follows `_bt_keep_natts`: how many columns it takes to tell two entries apart. One more than
    /// there are key columns means that only the heap TID does.
    pub(super) fn columns_to_keep(&self, a: &[Value], b: &[Value]) -> usize {
        let columns = a.iter().zip(b).zip(&self.order);
        1 + columns.take_while(|((a, b), order)| order.compare(a, b).is_eq()).count()
    }

    /// Follows `_bt_compare`: whether the item, which has these values, lies before the probe.
    #[inline]
    pub(super) fn precedes(&self, key: &[Value], item: &Item, probe: Probe<'_>) -> bool {
        let kept = usize::from(item.kept);
        match self.compare(&key[..kept.min(key.len())], probe.key) {
            Ordering::Equal => probe.follows_equal(item),
            unequal => unequal.is_lt(),
        }
    }
}
