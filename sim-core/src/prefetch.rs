//! Asking our own CPU for memory that will soon be needed, which changes no result.

use prefetch_index::prefetch_index;

pub(crate) const LINE: usize = 64;

/// Asks for all of a small `value`, without waiting for it.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).addr();
    prefetch_bytes(start, size_of::<T>());
    prefetch_bytes(start + size_of::<T>() - 1, 1);
}

#[inline(always)]
pub(crate) fn prefetch_bytes(start: usize, bytes: usize) {
    let origin: &[u8] = &[];
    for address in (start..start + bytes).step_by(LINE) {
        prefetch_index(origin, address.wrapping_sub(origin.as_ptr().addr()));
    }
}
