//! A set of file pages, in the order of the files: a bit for each page.

use prefetch_index::prefetch_index;

use super::FilePage;

#[derive(Clone, Default)]
struct File {
    words: Vec<u64>,
    /// A bit for each of `words` that is not zero.
    index: Vec<u64>,
}

/// The first bit of `words` that is set, from `from` on.
fn first_bit(words: &[u64], from: usize) -> Option<usize> {
    let rest = words.get(from / 64)? >> (from % 64);
    if rest != 0 {
        return Some(from + rest.trailing_zeros() as usize);
    }
    let word = from / 64 + 1 + words[from / 64 + 1..].iter().position(|word| *word != 0)?;
    Some(word * 64 + words[word].trailing_zeros() as usize)
}

impl File {
    fn first_from(&self, page: usize) -> Option<usize> {
        let in_own_word = first_bit(self.words.get(..page / 64 + 1)?, page);
        in_own_word.or_else(|| first_bit(&self.words, first_bit(&self.index, page / 64 + 1)? * 64))
    }
}

#[derive(Default)]
pub struct PageSet {
    files: Vec<File>,
    count: usize,
}

impl PageSet {
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn expect(&self, FilePage { file, page }: FilePage) {
        self.files.get(file as usize).inspect(|it| prefetch_index(&it.words, page as usize / 64));
    }

    pub fn insert(&mut self, FilePage { file, page }: FilePage) {
        if self.files.len() <= file as usize {
            self.files.resize(file as usize + 1, File::default());
        }
        let (File { words, index }, word) = (&mut self.files[file as usize], page as usize / 64);
        if words.len() <= word {
            words.resize(word + 1, 0);
            index.resize(word / 64 + 1, 0);
        }
        self.count += usize::from(words[word] >> (page % 64) & 1 == 0);
        words[word] |= 1 << (page % 64);
        index[word / 64] |= 1 << (word % 64);
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, FilePage { file, page }: FilePage) -> bool {
        let (word, bit) = (page as usize / 64, 1 << (page % 64));
        let has_it = |file: &&mut File| file.words.get(word).is_some_and(|word| word & bit != 0);
        let Some(File { words, index }) = self.files.get_mut(file as usize).filter(has_it) else {
            return false;
        };
        words[word] &= !bit;
        index[word / 64] &= !(u64::from(words[word] == 0) << (word % 64));
        self.count -= 1;
        true
    }

    /// The first page that is not before `from`.
    pub fn first_from(&self, from: FilePage) -> Option<FilePage> {
        (0..).zip(&self.files).skip(from.file as usize).find_map(|(file, pages)| {
            let start = if file == from.file { from.page as usize } else { 0 };
            Some(FilePage { file, page: pages.first_from(start)? as u32 })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_answers_as_an_ordered_set_does() {
        let (mut set, mut ordered) = (PageSet::default(), BTreeSet::new());
        let mut random = pgsim_core::Seed(7).stream("pages", 0);
        for _ in 0..20_000 {
            let length = [70, 5_000, 600_000][random.below(3) as usize];
            let page = FilePage { file: random.below(4) as u32, page: random.below(length) as u32 };
            let next = ordered.range(page..).next().copied();
            assert_eq!(set.first_from(page), next);
            if random.chance(0.45) {
                set.insert(page);
                ordered.insert(page);
            } else {
                let page = next.filter(|_| random.chance(0.8)).unwrap_or(page);
                assert_eq!(set.remove(page), ordered.remove(&page));
            }
            assert_eq!(set.count(), ordered.len());
        }
    }
}
