//! A row of keys: [packed](super::packed) while they all can be, and from then on as values.

use std::cmp::Ordering;

use prefetch_index::prefetch_index;

use super::packed::{Format, Values};
use crate::postgres::btree::key::Shape;
use crate::postgres::datum::Value;

/// One key, in either form. A separator that is to be inserted has only the columns that it kept.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Packed(&'a [u64]),
    Values(&'a [Value]),
}

#[derive(Clone, Debug)]
enum Form {
    Packed(Vec<u64>),
    Values(Vec<Value>),
}

#[derive(Clone, Debug)]
pub struct Keys {
    pub format: Format,
    /// The words or the values that each key takes.
    stride: usize,
    form: Form,
}

impl Default for Keys {
    fn default() -> Self {
        Self::new(Format::default())
    }
}

impl Keys {
    pub fn new(format: Format) -> Self {
        match format.packs {
            true => Self { format, stride: 1, form: Form::Packed(Vec::new()) },
            false => Self { format, stride: format.width(), form: Form::Values(Vec::new()) },
        }
    }

    /// Makes room for so many `more` keys like those that it has.
    pub fn reserve(&mut self, more: usize) {
        match &mut self.form {
            Form::Packed(words) => words.reserve_exact(more * self.stride),
            Form::Values(values) => values.reserve_exact(more * self.stride),
        }
    }

    /// All the words and how many each key takes, if the keys are packed.
    #[inline]
    pub fn packed(&self) -> Option<(&[u64], usize)> {
        if let Form::Packed(words) = &self.form { Some((words, self.stride)) } else { None }
    }

    /// As values, a separator has NULL for each column that it lost.
    #[inline]
    pub fn get(&self, at: usize) -> Key<'_> {
        let places = at * self.stride..(at + 1) * self.stride;
        match &self.form {
            Form::Packed(words) => Key::Packed(&words[places]),
            Form::Values(values) => Key::Values(&values[places]),
        }
    }

    pub fn values(&self, at: usize) -> Values {
        match self.get(at) {
            Key::Packed(words) => self.format.unpack(words),
            Key::Values(values) => values.iter().cloned().collect(),
        }
    }

    /// The order of two whole keys.
    #[inline(always)]
    pub fn compare(&self, shape: &Shape, a: usize, b: usize) -> Ordering {
        match (self.get(a), self.get(b)) {
            (Key::Packed([a]), Key::Packed([b])) => a.cmp(b),
            (Key::Packed(a), Key::Packed(b)) => a.cmp(b),
            (Key::Values(a), Key::Values(b)) => shape.compare(a, b),
            _ => unreachable!("all keys have one form"),
        }
    }

    /// Asks our own CPU for a key, if they are packed.
    #[inline]
    pub fn expect(&self, at: usize) {
        self.packed().inspect(|(words, stride)| prefetch_index(words, at * stride));
    }

    pub fn insert(&mut self, at: usize, key: Key<'_>) {
        match (&self.form, key) {
            (Form::Packed(_), Key::Packed(words)) => self.insert_words(at, words),
            (Form::Packed(_), Key::Values(values)) => match self.format.pack(values) {
                Some(packed) => self.insert_words(at, packed.words()),
                None => self.insert_values(at, values),
            },
            (Form::Values(_), Key::Packed(words)) => {
                self.insert_values(at, &self.format.unpack(words));
            }
            (Form::Values(_), Key::Values(values)) => self.insert_values(at, values),
        }
    }

    fn insert_words(&mut self, at: usize, key: &[u64]) {
        let Form::Packed(words) = &mut self.form else { unreachable!("the keys are packed") };
        if let ([word], 1) = (key, self.stride) {
            return words.insert(at, *word);
        }
        let length = key.iter().rposition(|word| *word != 0).map_or(0, |last| last + 1);
        if length > self.stride {
            let mut wider = Vec::with_capacity(words.capacity() / self.stride * length);
            words.chunks(self.stride).for_each(|key| wider.extend(padded(key, length)));
            (*words, self.stride) = (wider, length);
        }
        let (start, end) = (at * self.stride, words.len());
        words.resize(end + self.stride, 0);
        words.copy_within(start..end, start + self.stride);
        words[start..].iter_mut().zip(padded(key, self.stride)).for_each(|(to, word)| *to = word);
    }

    fn insert_values(&mut self, at: usize, key: &[Value]) {
        let width = self.format.width();
        if let Form::Packed(words) = &self.form {
            let mut values = Vec::with_capacity(words.capacity() / self.stride * width);
            for key in words.chunks(self.stride) {
                values.extend(padded(&self.format.unpack(key), width));
            }
            (self.form, self.stride) = (Form::Values(values), width);
        }
        let Form::Values(values) = &mut self.form else { unreachable!("unpacked just now") };
        values.splice(at * width..at * width, padded(key, width));
    }

    pub fn remove(&mut self, at: usize) {
        let places = at * self.stride..(at + 1) * self.stride;
        match &mut self.form {
            Form::Packed(words) => drop(words.drain(places)),
            Form::Values(values) => drop(values.drain(places)),
        }
    }

    /// Keeps only the keys at these places, which ascend.
    pub fn keep(&mut self, places: &[u16]) {
        fn keep<T>(all: &mut Vec<T>, stride: usize, places: &[u16]) {
            let moves = places.iter().map(|from| usize::from(*from)).enumerate();
            for (to, from) in moves.skip_while(|(to, from)| to == from) {
                (0..stride).for_each(|part| all.swap(to * stride + part, from * stride + part));
            }
            all.truncate(places.len() * stride);
        }
        match &mut self.form {
            Form::Packed(words) => keep(words, self.stride, places),
            Form::Values(values) => keep(values, self.stride, places),
        }
    }
}

fn padded<T: Clone + Default>(key: &[T], length: usize) -> impl Iterator<Item = T> {
    (0..length).map(|at| key.get(at).cloned().unwrap_or_default())
}
