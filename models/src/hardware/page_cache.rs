//! The operating system's cache of file pages, evicting the least recently used.

/// A page of a file. Files are numbered densely from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FilePage {
    pub file: u32,
    pub page: u32,
}

/// An entry of a circular list, whose head is node 0.
#[derive(Clone, Copy, Default)]
struct Node {
    page: FilePage,
    newer: u32,
    older: u32,
}

pub struct PageCache {
    capacity: usize,
    nodes: Vec<Node>,
    /// Each file's pages' nodes; 0 for a page that is not cached.
    files: Vec<Vec<u32>>,
}

impl PageCache {
    pub fn new(capacity_pages: u64) -> Self {
        let capacity = capacity_pages.clamp(1, u64::from(u32::MAX - 1)) as usize;
        Self { capacity, nodes: vec![Node::default()], files: Vec::new() }
    }

    /// Makes `page` the most recently used, and returns whether it was cached before.
    pub fn touch(&mut self, page: FilePage) -> bool {
        let mut node = *self.entry(page);
        let was_cached = node != 0;
        if was_cached {
            self.unlink(node);
        } else if self.nodes.len() <= self.capacity {
            node = self.nodes.len() as u32;
            self.nodes.push(Node::default());
        } else {
            node = self.nodes[0].newer;
            self.unlink(node);
            *self.entry(self.nodes[node as usize].page) = 0;
        }
        *self.entry(page) = node;
        let newest = std::mem::replace(&mut self.nodes[0].older, node);
        self.nodes[newest as usize].newer = node;
        self.nodes[node as usize] = Node { page, newer: 0, older: newest };
        was_cached
    }

    fn entry(&mut self, FilePage { file, page }: FilePage) -> &mut u32 {
        let (file, page) = (file as usize, page as usize);
        if self.files.len() <= file {
            self.files.resize(file + 1, Vec::new());
        }
        if self.files[file].len() <= page {
            self.files[file].resize(page + 1, 0);
        }
        &mut self.files[file][page]
    }

    fn unlink(&mut self, node: u32) {
        let Node { newer, older, .. } = self.nodes[node as usize];
        self.nodes[newer as usize].older = older;
        self.nodes[older as usize].newer = newer;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_hits_exactly_when_a_list_of_the_latest_pages_would() {
        let (mut cache, mut latest) = (PageCache::new(50), Vec::new());
        let mut random = pgsim_core::Seed(7).stream("pages", 0);
        for _ in 0..20_000 {
            let page = FilePage { file: random.below(3) as u32, page: random.below(40) as u32 };
            let found = latest.iter().position(|held| *held == page).map(|at| latest.remove(at));
            latest.insert(0, page);
            latest.truncate(50);
            assert_eq!(cache.touch(page), found.is_some());
        }
    }
}
