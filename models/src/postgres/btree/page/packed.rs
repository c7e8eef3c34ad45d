//! Keys as strings of bytes that sort as the keys do, eight to a word.
//!
//! ```text
//! NULL    0x01 or 0xFF, as it sorts first or last
//! number  0x80 + n, or 0x7F - n if it is negative, and then the n bytes that matter
//! text    0x80, its bytes, 0x00
//! uuid    0x80, its 16 bytes
//! ```
//!
//! A descending column has its number or its bytes inverted. No column's string begins another's,
//! so a key's leading columns are a prefix of its string. None begins with a zero either, so the
//! zeros after a truncated separator sort first, as the columns that it has lost do.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::postgres::btree::key::{Order, Shape};
use crate::postgres::datum::{Type, Value};

/// The longest packed key. Every key of a page takes as many words as its longest.
const MAX_WORDS: usize = 8;
const MAX_COLUMNS: usize = 4;
const PRESENT: u8 = 0x80;

pub type Values = SmallVec<[Value; 2]>;

/// The kinds of value that are equal only if they are identical.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Int,
    Timestamp,
    Date,
    Bool,
    Enum,
    Text,
    Uuid,
}

impl Kind {
    fn of(ty: &Type) -> Option<Self> {
        Some(match ty {
            Type::Int2 | Type::Int4 | Type::Int8 => Self::Int,
            Type::Timestamp(_) | Type::TimestampTz(_) => Self::Timestamp,
            Type::Date => Self::Date,
            Type::Bool => Self::Bool,
            Type::Enum(_) => Self::Enum,
            Type::Text | Type::Varchar(_) | Type::Char(_) => Self::Text,
            Type::Uuid => Self::Uuid,
            _ => return None,
        })
    }
}

/// How one index packs its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    columns: [(Kind, Order); MAX_COLUMNS],
    /// The number of values in an entry.
    width: u8,
    /// False if some column is of another kind, or is not a key.
    pub packs: bool,
}

/// A key, or its leading columns.
pub struct Packed {
    words: [u64; MAX_WORDS + 1],
    bytes: usize,
}

impl Format {
    pub fn of(shape: &Shape) -> Self {
        let mut columns = <[(Kind, Order); MAX_COLUMNS]>::default();
        let mut packs = shape.width() <= MAX_COLUMNS && !shape.has_included_columns();
        for (column, (ty, order)) in columns.iter_mut().zip(shape.types.iter().zip(&shape.order)) {
            packs &= Kind::of(ty).inspect(|kind| *column = (*kind, *order)).is_some();
        }
        Self { columns, width: shape.width() as u8, packs }
    }

    pub fn width(&self) -> usize {
        self.width.into()
    }

    /// `None` if the key is too long, or has a value of another kind than its column's.
    #[inline(always)]
    pub fn pack(&self, key: &[Value]) -> Option<Packed> {
        let mut packed = Packed { words: [0; _], bytes: 0 };
        for (value, &(kind, order)) in key.iter().zip(&self.columns) {
            let flip = -i64::from(order.descending);
            match (value, kind) {
                (Value::Int(number), Kind::Int) | (Value::Timestamp(number), Kind::Timestamp) => {
                    packed.push_number(number ^ flip)
                }
                _ => packed.push_other(value, kind, order),
            }?;
        }
        Some(packed)
    }

    /// The columns that `words` has.
    pub fn unpack(&self, words: &[u64]) -> Values {
        let mut bytes =
            words.iter().flat_map(|word| word.to_be_bytes()).chain(std::iter::repeat(0));
        let column = |(kind, order): &(Kind, Order)| unpack_column(&mut bytes, *kind, *order);
        self.columns[..self.width()].iter().map_while(column).collect()
    }
}

fn unpack_column(bytes: &mut impl Iterator<Item = u8>, kind: Kind, order: Order) -> Option<Value> {
    let flip = -i64::from(order.descending);
    let (length, sign) = match bytes.next()? {
        0 => return None,
        0x01 | 0xFF => return Some(Value::Null),
        marker @ PRESENT.. => (marker - PRESENT, 0),
        marker => (PRESENT - 1 - marker, -1),
    };
    let number =
        bytes.take(length.into()).fold(sign, |high, low| high << 8 | i64::from(low)) ^ flip;
    let mut rest = bytes.map(|byte| byte ^ flip as u8);
    Some(match kind {
        Kind::Int => Value::Int(number),
        Kind::Timestamp => Value::Timestamp(number),
        Kind::Date => Value::Date(number as i32),
        Kind::Bool => Value::Bool(number != 0),
        Kind::Enum => Value::Enum(number as u32),
        Kind::Uuid => Value::Uuid([(); 16].map(|()| rest.next().unwrap_or(0)).into()),
        Kind::Text => {
            let text: SmallVec<[u8; 8 * MAX_WORDS]> = rest.take_while(|byte| *byte != 0).collect();
            str::from_utf8(&text).expect("it was packed from text").into()
        }
    })
}

impl Packed {
    pub fn words(&self) -> &[u64] {
        &self.words[..self.bytes.div_ceil(8)]
    }

    /// Its first eight bytes.
    #[inline]
    pub fn head(&self) -> u64 {
        self.words[0]
    }

    /// How a packed key compares with this one, in the columns that this one has.
    #[inline]
    pub fn order_of(&self, key: &[u64]) -> Ordering {
        let mut bits_left = 8 * self.bytes as u32;
        for (at, wanted) in self.words().iter().enumerate() {
            let word = key.get(at).unwrap_or(&0) & !u64::MAX.unbounded_shr(bits_left);
            if word != *wanted {
                return word.cmp(wanted);
            }
            bits_left = bits_left.saturating_sub(64);
        }
        Ordering::Equal
    }

    /// Appends the low `bytes` of `bits`, of which there are from one to nine.
    #[inline]
    fn push(&mut self, bits: u128, bytes: usize) -> Option<()> {
        let (word, used) = (self.bytes / 8, self.bytes % 8);
        self.bytes += bytes;
        (self.bytes <= 8 * MAX_WORDS).then(|| {
            let placed = bits << (128 - 8 * bytes) >> (8 * used);
            self.words[word] |= (placed >> 64) as u64;
            self.words[word + 1] = placed as u64;
        })
    }

    #[inline]
    fn push_number(&mut self, number: i64) -> Option<()> {
        let sign = number >> 63;
        let length = 8 - (number ^ sign).leading_zeros() / 8;
        let marker = (PRESENT + length as u8) ^ sign as u8;
        let low = number as u64 & !u64::MAX.unbounded_shl(8 * length);
        self.push(u128::from(marker) << (8 * length) | u128::from(low), 1 + length as usize)
    }

    fn push_bytes(&mut self, bytes: &[u8], flip: i64) -> Option<()> {
        self.push(PRESENT.into(), 1)?;
        let (words, rest) = bytes.as_chunks();
        words
            .iter()
            .try_for_each(|word| self.push((i64::from_be_bytes(*word) ^ flip) as u128, 8))?;
        rest.iter().try_for_each(|byte| self.push((byte ^ flip as u8).into(), 1))
    }

    fn push_other(&mut self, value: &Value, kind: Kind, order: Order) -> Option<()> {
        let flip = -i64::from(order.descending);
        match (value, kind) {
            (Value::Null, _) => self.push(if order.nulls_first { 0x01 } else { 0xFF }, 1),
            (Value::Date(days), Kind::Date) => self.push_number(i64::from(*days) ^ flip),
            (Value::Bool(truth), Kind::Bool) => self.push_number(i64::from(*truth) ^ flip),
            (Value::Enum(label), Kind::Enum) => self.push_number(i64::from(*label) ^ flip),
            (Value::Uuid(uuid), Kind::Uuid) => self.push_bytes(&uuid[..], flip),
            (Value::Text(text), Kind::Text)
                if text.len() < 8 * MAX_WORDS && !text.contains('\0') =>
            {
                self.push_bytes(text.as_bytes(), flip)?;
                self.push((flip as u8).into(), 1)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use pgsim_core::{Seed, Stream};

    use super::*;

    fn draw(ty: &Type, dice: &mut Stream) -> Value {
        let number = match dice.below(3) {
            0 => [i64::MIN, -257, -256, -1, 0, 255, 256, i64::MAX][dice.below(8) as usize],
            _ => dice.bits() as i64 >> dice.below(64),
        };
        let letters = (0..dice.below(9)).map(|at| ['\u{1}', 'é'][(number >> at & 1) as usize]);
        match ty {
            _ if number % 7 == 6 => Value::Null,
            Type::Text => String::from_iter(letters).into(),
            Type::Bool => Value::Bool(number < 0),
            Type::Date => Value::Date(number as i32),
            Type::Uuid => Value::Uuid(i128::from(number).to_be_bytes().into()),
            _ => Value::Int(number),
        }
    }

    #[test]
    fn packed_keys_sort_as_their_values_do_and_give_them_back() {
        let all = [Type::Int8, Type::Text, Type::Bool, Type::Date, Type::Uuid];
        let dice = &mut Seed(7).stream("packed keys", 0);
        for _ in 0..20_000 {
            let types = [(); 3].map(|()| all[dice.below(5) as usize].clone());
            let order = [(); 3]
                .map(|()| Order { descending: dice.chance(0.5), nulls_first: dice.chance(0.5) });
            let shape = Shape { order: order.into(), ..Shape::on(types.to_vec()) };
            let [a, mut b] = [(); 2].map(|()| types.each_ref().map(|ty| draw(ty, dice)));
            let [same, kept, sought] = [(); 3].map(|()| dice.below(4) as usize);
            b[..same].clone_from_slice(&a[..same]);

            let (format, a, b) = (Format::of(&shape), &a[..kept], &b[..sought]);
            let [packed_a, packed_b] = [a, b].map(|key| format.pack(key).unwrap());
            let if_equal = if kept < sought { Ordering::Less } else { Ordering::Equal };
            let order = packed_b.order_of(packed_a.words());
            assert_eq!(order, shape.compare(a, b).then(if_equal), "{a:?} {b:?} {shape:?}");
            assert_eq!(&format.unpack(packed_a.words())[..], a, "{shape:?}");
        }
    }

    #[test]
    fn a_long_key_or_a_value_of_another_kind_is_not_packed() {
        let format = Format::of(&Shape::on(vec![Type::Text]));
        let packs = |value: Value| format.pack(&[value]).is_some();
        assert!(packs("x".repeat(62).into()));
        assert!(!packs("x".repeat(63).into()) && !packs("a\0".into()) && !packs(Value::Int(1)));
    }
}
