//! Vectors with an element for each page of a file.

/// One with room for the file to grow a little. A long vector that has to grow is moved by the
/// kernel, and loses its huge pages on the way.
pub fn vector<T: Clone>(element: T, pages: u32) -> Vec<T> {
    let mut all = vec![element; pages as usize + pages as usize / 32];
    all.truncate(pages as usize);
    all
}
