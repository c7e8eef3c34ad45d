//! A vector whose copies can share what it holds.
//!
//! A sweep copies one aged database for each run, and most runs change little of it. Its large
//! vectors are therefore [shared](Share::share) first. A copy then costs only what is added to it.

use std::ops::Index;
use std::sync::Arc;

/// Something that is cheap to copy between these two calls.
pub trait Share {
    /// Makes all that it holds common to it and its copies.
    fn share(&mut self);

    /// Takes that back if no copy is left, and says whether it all is its own again. Nothing may be
    /// added or changed before this.
    fn reclaim(&mut self) -> bool;
}

/// The shared elements come first, and never change.
#[derive(Clone, Debug)]
pub struct Layered<T> {
    shared: Arc<Vec<T>>,
    /// The length of `shared`, which is wanted too often to be behind a pointer.
    own_from: usize,
    own: Vec<T>,
}

impl<T> From<Vec<T>> for Layered<T> {
    fn from(own: Vec<T>) -> Self {
        Self { shared: Arc::default(), own_from: 0, own }
    }
}

impl<T> Default for Layered<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Clone> Layered<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.own_from + self.own.len()
    }

    /// Replaces the element at `place`, which is not shared, or adds one if that is the end.
    #[inline]
    pub fn put(&mut self, place: u32, element: &T) {
        match place as usize - self.own_from {
            end if end == self.own.len() => self.own.push(element.clone()),
            at => self.own[at].clone_from(element),
        }
    }

    /// The element at `place`, to be changed. A shared one is copied first, and gets a new place.
    #[inline]
    pub fn make_mut(&mut self, place: &mut u32) -> &mut T {
        if (*place as usize) < self.own_from {
            *place = self.copy(*place);
        }
        &mut self.own[*place as usize - self.own_from]
    }

    #[inline(never)]
    fn copy(&mut self, place: u32) -> u32 {
        self.push(self.shared[place as usize].clone())
    }

    /// Returns its place.
    #[inline]
    pub fn push(&mut self, element: T) -> u32 {
        self.own.push(element);
        self.len() as u32 - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.shared.iter().chain(&self.own)
    }
}

impl<T: Clone> Index<u32> for Layered<T> {
    type Output = T;

    #[inline]
    fn index(&self, place: u32) -> &T {
        let (layer, at) = match (place as usize).checked_sub(self.own_from) {
            Some(at) => (&self.own, at),
            None => (&*self.shared, place as usize),
        };
        &layer[at]
    }
}

impl<T> Share for Layered<T> {
    fn share(&mut self) {
        assert_eq!(self.own_from, 0, "it is shared once");
        self.own_from = self.own.len();
        self.shared = Arc::new(std::mem::take(&mut self.own));
    }

    fn reclaim(&mut self) -> bool {
        assert!(self.own.is_empty(), "nothing is added while it is being shared");
        if let Some(shared) = Arc::get_mut(&mut self.shared) {
            (self.own, self.own_from) = (std::mem::take(shared), 0);
        }
        self.own_from == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_its_changes_to_itself_and_the_last_owner_copies_nothing() {
        let mut first = Layered::from(vec!['a', 'b']);
        first.share();
        let (mut second, mut place) = (first.clone(), 1);
        assert!(!second.reclaim());
        *second.make_mut(&mut place) = 'c';
        assert_eq!((place, second[0], second[place], first[1]), (2, 'a', 'c', 'b'));

        drop(second);
        assert!(first.reclaim());
        *first.make_mut(&mut 1) = 'd';
        assert_eq!(String::from_iter(first.iter()), "ad");
    }
}
