//! The bytes of a tuple, as `heap_fill_tuple` lays them out on a little-endian 64-bit machine.
//!
//! ```text
//! | header 23 | NULL bitmap | pad to 8 | int4 | pad | int8 | 1-byte length, text | pad | 4-byte length, text |
//! ```
//!
//! One routine both measures and encodes, so the two cannot disagree. TOAST decides which [`Form`]
//! a wide value takes; the functions that are given no forms lay every value out plain.

use std::sync::Arc;

use super::{Json, Numeric, Type, Value};
use crate::postgres::compression::Method;

const HEAP_HEADER: usize = 23;
/// A minimal tuple lacks the heap header's first bytes.
const MINIMAL_TUPLE_OFFSET: usize = 8;
const INDEX_HEADER: usize = 8;
const INDEX_NULL_BITMAP: usize = 4;
/// The longest varlena with a one-byte header, that byte included.
const MAX_SHORT_VARLENA: usize = 127;
/// Object ids differ from cluster to cluster. These stand for an enum's first label and its type.
const USER_OID: u32 = 16_386;
/// A compressed value begins with its length, and the length that it expands to.
pub const COMPRESSED_HEADER: usize = 8;

/// How a tuple holds one value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    Compressed { raw: u32, method: Method, bytes: Arc<[u8]> },
    External(External),
}

/// A pointer to a value in a TOAST table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct External {
    pub id: u32,
    /// The bytes of the value, and of its chunks' data.
    pub raw: u32,
    pub stored: u32,
    pub method: Option<Method>,
}

/// Rounds up to a multiple of eight, as `MAXALIGN` does.
#[inline]
pub const fn max_align(length: usize) -> usize {
    (length + 7) & !7
}

/// `t_hoff`: the header with its NULL bitmap, if the row needs one, and padding.
#[inline]
pub fn heap_header_len(values: &[Value]) -> usize {
    let bitmap = if values.iter().any(Value::is_null) { values.len().div_ceil(8) } else { 0 };
    max_align(HEAP_HEADER + bitmap)
}

/// The bytes after the header, without padding at the end.
#[inline]
pub fn data_len(types: &[Type], values: &[Value]) -> usize {
    measure(|length| put_row(types, values, length))
}

/// `t_len`. On a page the tuple takes `max_align` of this, and a line pointer.
#[inline]
pub fn heap_tuple_len(types: &[Type], values: &[Value]) -> usize {
    heap_header_len(values) + data_len(types, values)
}

/// As [`heap_tuple_len`], with a form for each value.
pub fn toasted_tuple_len(types: &[Type], values: &[Value], forms: &[Form]) -> usize {
    heap_header_len(values) + measure(|length| put_toasted_row(types, values, forms, length))
}

/// The length of a tuple in a sort or a hash table.
#[inline]
pub fn minimal_tuple_len(types: &[Type], values: &[Value]) -> usize {
    heap_tuple_len(types, values) - MINIMAL_TUPLE_OFFSET
}

/// `IndexTupleSize`: padded to eight bytes, without the line pointer.
#[inline]
pub fn index_tuple_len(types: &[Type], values: &[Value]) -> usize {
    max_align(index_header_len(values) + data_len(types, values))
}

/// As [`index_tuple_len`], with a form for each value.
pub fn toasted_index_tuple_len(types: &[Type], values: &[Value], forms: &[Form]) -> usize {
    let data = measure(|length| put_toasted_row(types, values, forms, length));
    max_align(index_header_len(values) + data)
}

#[inline]
pub fn index_header_len(values: &[Value]) -> usize {
    let bitmap = if values.iter().any(Value::is_null) { INDEX_NULL_BITMAP } else { 0 };
    max_align(INDEX_HEADER + bitmap)
}

/// The bytes that one value takes in a tuple, without alignment, as `pg_column_size` reports them.
pub fn value_len(ty: &Type, value: &Value) -> usize {
    measure(|length| put_value(ty, value, Header::Shortest, length))
}

pub fn payload_len(ty: &Type, value: &Value) -> usize {
    measure(|length| put_payload(ty, value, length))
}

/// The bytes of a varlena after its length, which are what gets compressed.
pub fn payload(ty: &Type, value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_payload(ty, value, &mut bytes);
    bytes
}

/// As [`encode`], with a form for each value if any is not plain.
#[inline]
pub fn encode_toasted(types: &[Type], values: &[Value], forms: Option<&[Form]>, out: &mut Vec<u8>) {
    let Some(forms) = forms else { return encode(types, values, out) };
    out.clear();
    put_toasted_row(types, values, forms, out);
}

/// Replaces the contents of `out` with the [`data_len`] bytes of the row.
pub fn encode(types: &[Type], values: &[Value], out: &mut Vec<u8>) {
    out.clear();
    put_row(types, values, out);
}

/// How many bytes at the start and at the end of `new` an UPDATE record takes from `old`. Follows
/// `log_heap_update`: each costs two bytes to record, so a match of fewer than three counts as none.
pub fn common_prefix_suffix(old: &[u8], new: &[u8]) -> (usize, usize) {
    let worthwhile = |length: usize| if length < 3 { 0 } else { length };
    let is_same = |(a, b): &(&u8, &u8)| a == b;

    let words = old.as_chunks::<8>().0.iter().zip(new.as_chunks::<8>().0);
    let whole = 8 * words.take_while(|(a, b)| a == b).count();
    let rest = old[whole..].iter().zip(&new[whole..]).take_while(is_same).count();
    let prefix = worthwhile(whole + rest);

    let (old, new) = (&old[prefix..], &new[prefix..]);
    let words = old.as_rchunks::<8>().1.iter().rev().zip(new.as_rchunks::<8>().1.iter().rev());
    let whole = 8 * words.take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - whole], &new[..new.len() - whole]);
    let rest = old.iter().rev().zip(new.iter().rev()).take_while(is_same).count();
    (prefix, worthwhile(whole + rest))
}

/// Takes bytes, or only counts them.
trait Sink {
    fn position(&self) -> usize;
    fn put(&mut self, bytes: &[u8]);
    fn fill(&mut self, byte: u8, count: usize);
    fn overwrite(&mut self, position: usize, word: u32);
    /// Takes what `write` puts, which is known to be `length` bytes.
    fn put_known(&mut self, length: usize, write: impl FnOnce(&mut Self));

    /// Pads to a power of two, counting from `origin`.
    #[inline]
    fn align(&mut self, alignment: usize, origin: usize) {
        self.fill(0, origin.wrapping_sub(self.position()) & (alignment - 1));
    }

    fn put_word(&mut self, word: u32) {
        self.put(&word.to_le_bytes());
    }
}

struct Length(usize);

#[inline]
fn measure(write: impl FnOnce(&mut Length)) -> usize {
    let mut length = Length(0);
    write(&mut length);
    length.0
}

impl Sink for Length {
    fn position(&self) -> usize {
        self.0
    }

    fn put(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn fill(&mut self, _: u8, count: usize) {
        self.0 += count;
    }

    fn overwrite(&mut self, _: usize, _: u32) {}

    fn put_known(&mut self, length: usize, _: impl FnOnce(&mut Self)) {
        self.0 += length;
    }
}

impl Sink for Vec<u8> {
    fn position(&self) -> usize {
        self.len()
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn fill(&mut self, byte: u8, count: usize) {
        if count > 0 {
            self.resize(self.len() + count, byte);
        }
    }

    fn overwrite(&mut self, position: usize, word: u32) {
        self[position..position + 4].copy_from_slice(&word.to_le_bytes());
    }

    fn put_known(&mut self, _: usize, write: impl FnOnce(&mut Self)) {
        write(self);
    }
}

/// A tuple's varlenas have the shortest header that fits; an array's always have four bytes.
#[derive(Clone, Copy, PartialEq)]
enum Header {
    Shortest,
    Long,
}

#[inline]
fn put_row(types: &[Type], values: &[Value], sink: &mut impl Sink) {
    for (ty, value) in types.iter().zip(values) {
        match (ty, value) {
            (Type::Int4, Value::Int(int)) => {
                sink.align(4, 0);
                sink.put(&(*int as i32).to_le_bytes());
            }
            (Type::Int8, Value::Int(int)) => {
                sink.align(8, 0);
                sink.put(&int.to_le_bytes());
            }
            (_, Value::Text(_)) => put_varlena(ty, value, Header::Shortest, sink),
            _ => put_value(ty, value, Header::Shortest, sink),
        }
    }
}

fn put_toasted_row(types: &[Type], values: &[Value], forms: &[Form], sink: &mut impl Sink) {
    const POINTER_HEADER: [u8; 2] = [1, 18];
    let with_method = |length: u32, method| length | u32::from(method == Some(Method::Lz4)) << 30;
    for ((ty, value), form) in types.iter().zip(values).zip(forms) {
        match form {
            Form::Plain => put_value(ty, value, Header::Shortest, sink),
            Form::Compressed { raw, method, bytes } => {
                sink.align(ty.alignment(), 0);
                sink.put_word(((COMPRESSED_HEADER + bytes.len()) as u32) << 2 | 2);
                sink.put_word(with_method(*raw, Some(*method)));
                sink.put(bytes);
            }
            Form::External(External { id, raw, stored, method }) => {
                sink.put(&POINTER_HEADER);
                for word in [raw + 4, with_method(*stored, *method), USER_OID + id, USER_OID] {
                    sink.put_word(word);
                }
            }
        }
    }
}

/// With a long header the caller has aligned the value, since it knows where its array starts.
fn put_value(ty: &Type, value: &Value, header: Header, sink: &mut impl Sink) {
    let Some(width) = ty.width() else {
        return match ty {
            _ if value.is_null() => {}
            Type::Variable | Type::Number => put_value(&Type::of(value), value, header, sink),
            _ => put_varlena(ty, value, header, sink),
        };
    };
    let bits = match value {
        Value::Null => return,
        Value::Bool(truth) => u128::from(*truth),
        Value::Int(word) | Value::Time(word) | Value::Timestamp(word) => *word as u128,
        Value::Float(float) if width == 4 => (*float as f32).to_bits().into(),
        Value::Float(float) => float.to_bits().into(),
        Value::Date(days) => *days as u128,
        // Labels get even object ids, in order.
        Value::Enum(position) => (USER_OID + 2 * position).into(),
        Value::Uuid(uuid) => u128::from_le_bytes(**uuid),
        Value::Interval(interval) => {
            let (days, months) = (interval.days() as u32, interval.months() as u32);
            u128::from(interval.micros() as u64) | u128::from(days) << 64 | u128::from(months) << 96
        }
        _ => unreachable!("a column of type {ty} holds {value:?}"),
    };
    if header == Header::Shortest {
        sink.align(ty.alignment(), 0);
    }
    sink.put(&bits.to_le_bytes()[..width]);
}

fn put_varlena(ty: &Type, value: &Value, header: Header, sink: &mut impl Sink) {
    let length = payload_len(ty, value);
    if header == Header::Shortest && length < MAX_SHORT_VARLENA {
        sink.put(&[(length as u8 + 1) << 1 | 1]);
    } else {
        if header == Header::Shortest {
            sink.align(ty.alignment(), 0);
        }
        sink.put_word((length as u32 + 4) << 2);
    }
    sink.put_known(length, |sink| put_payload(ty, value, sink));
}

/// What follows a varlena's length.
#[inline]
fn put_payload(ty: &Type, value: &Value, sink: &mut impl Sink) {
    match value {
        Value::Text(text) => {
            sink.put(text.as_bytes());
            sink.fill(b' ', ty.padding(text));
        }
        Value::Bytes(bytes) => sink.put(bytes),
        Value::Numeric(numeric) => put_numeric(numeric, sink),
        Value::Jsonb(json) => put_json_container(json, sink.position(), sink),
        Value::Array(elements) => put_array(ty.element().unwrap_or(&Type::Text), elements, sink),
        _ => unreachable!("a column of type {ty} holds {value:?}"),
    }
}

/// Sign, scale and weight in two bytes where they fit and four where not, then base-10,000 digits.
fn put_numeric(numeric: &Numeric, sink: &mut impl Sink) {
    let (is_negative, scale) = (u16::from(numeric.signum() < 0), numeric.scale());
    if let Some(special) = numeric.special() {
        let header = if special.is_nan() { 0xC000 } else { 0xD000 | is_negative << 13 };
        return sink.put(&header.to_le_bytes());
    }
    numeric.with_digits(|weight, digits| {
        if scale < 64 && (-64..64).contains(&weight) {
            sink.put(
                &(0x8000 | is_negative << 13 | scale << 7 | weight as u16 & 0x7F).to_le_bytes(),
            );
        } else {
            sink.put(&(is_negative << 14 | scale).to_le_bytes());
            sink.put(&(weight as i16).to_le_bytes());
        }
        digits.iter().for_each(|digit| sink.put(&digit.to_le_bytes()));
    });
}

/// Dimensions, offset of the data, element type, length and lower bound, NULL bitmap, elements.
fn put_array(ty: &Type, elements: &[Value], sink: &mut impl Sink) {
    const HEADER: usize = 24;
    // Alignment inside an array counts a four-byte length, even when the tuple shortens it.
    let origin = sink.position().wrapping_sub(4);
    let has_nulls = elements.iter().any(Value::is_null);
    let data_offset = if has_nulls { max_align(HEADER + elements.len().div_ceil(8)) } else { 0 };
    let header =
        [!elements.is_empty() as u32, data_offset as u32, oid(ty), elements.len() as u32, 1];
    header[..if elements.is_empty() { 3 } else { 5 }].iter().for_each(|word| sink.put_word(*word));
    if has_nulls {
        for eight in elements.chunks(8) {
            sink.put(&[eight
                .iter()
                .rfold(0, |bits, value| bits << 1 | u8::from(!value.is_null()))]);
        }
        sink.align(8, origin);
    }
    for element in elements {
        put_value(ty, element, Header::Long, sink);
        sink.align(ty.alignment(), origin);
    }
}

fn oid(ty: &Type) -> u32 {
    match ty {
        Type::Bool => 16,
        Type::Bytea => 17,
        Type::Int8 => 20,
        Type::Int2 => 21,
        Type::Int4 => 23,
        Type::Text => 25,
        Type::Json => 114,
        Type::Float4 => 700,
        Type::Float8 => 701,
        Type::Inet => 869,
        Type::Char(_) => 1042,
        Type::Varchar(_) => 1043,
        Type::Date => 1082,
        Type::Time(_) => 1083,
        Type::Timestamp(_) => 1114,
        Type::TimestampTz(_) => 1184,
        Type::Interval => 1186,
        Type::Numeric(_) => 1700,
        Type::Uuid => 2950,
        Type::Jsonb => 3802,
        _ => USER_OID,
    }
}

/// A count, a four-byte entry for each key and value, then their data. A scalar document is stored
/// as an array of one.
fn put_json_container(json: &Json, origin: usize, sink: &mut impl Sink) {
    /// Every so many entries hold the offset of their end instead of their length.
    const OFFSET_STRIDE: usize = 32;
    let (flags, count, members) = match json {
        Json::Object(members) => (0x2, members.len(), &members[..]),
        Json::Array(elements) => (0x4, elements.len(), &[][..]),
        _ => (0x5, 1, &[][..]),
    };
    sink.put_word(flags << 28 | count as u32);
    let entries = sink.position();
    sink.fill(0, 4 * (members.len() + count));
    let data = sink.position();
    let mut values = json.children().chain(json.is_scalar().then_some(json));
    for index in 0..members.len() + count {
        let start = sink.position();
        let kind = match members.get(index) {
            Some((key, _)) => {
                sink.put(key.as_bytes());
                0
            }
            None => values.next().map_or(0, |value| put_json_value(value, origin, sink)),
        };
        let (flag, from) = if index % OFFSET_STRIDE == 0 { (1 << 31, data) } else { (0, start) };
        sink.overwrite(entries + 4 * index, flag | kind << 28 | (sink.position() - from) as u32);
    }
}

/// Returns the kind that goes in the value's entry.
fn put_json_value(json: &Json, origin: usize, sink: &mut impl Sink) -> u32 {
    match json {
        Json::String(text) => {
            sink.put(text.as_bytes());
            0
        }
        Json::Number(number) => {
            sink.align(4, origin);
            put_varlena(&Type::NUMERIC, &number.clone().into(), Header::Long, sink);
            1
        }
        Json::Bool(truth) => 2 + u32::from(*truth),
        Json::Null => 4,
        Json::Array(_) | Json::Object(_) => {
            sink.align(4, origin);
            put_json_container(json, origin, sink);
            5
        }
    }
}
