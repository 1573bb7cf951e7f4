//! The bytes of a message, as they come in.

use crate::MAX_MESSAGE_BYTES;

/// Up to this, a buffer grows as any does.
pub(crate) const SMALL: usize = 64 << 10;
/// Each step copies the buffer into new memory, while room that it does not fill costs nothing.
const ROOMS: [usize; 3] = [768 << 10, 16 << 20, MAX_MESSAGE_BYTES + 1];

/// Lets a large buffer take `more` bytes, in few steps.
pub fn make_room(buffer: &mut Vec<u8>, more: usize) {
    let needed = buffer.len() + more;
    if let Some(room) = ROOMS.into_iter().find(|room| needed > SMALL && needed <= *room) {
        buffer.reserve_exact(room - buffer.len());
    }
}
