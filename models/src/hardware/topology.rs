//! How far apart cores are: those that share an L3, the chiplets of a socket, and sockets one or
//! more links away.

use pgsim_core::Nanos;

use super::Profile;

/// A core, and the chiplet whose L3 it uses, both numbered across the machine. A socket that is
/// not made of chiplets counts as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub core: u16,
    pub chiplet: u16,
}

pub struct Topology {
    /// By the chiplet that a line leaves, then by the one that it goes to.
    transfers: Vec<Nanos>,
    chiplets: usize,
    /// The mean transfer from under another L3, or from another core if there is only one L3.
    pub far_transfer: Nanos,
    /// The mean latency of memory that is spread over all the sockets.
    pub interleaved_dram: Nanos,
}

/// What lies between two different sockets beyond their first link. A socket has `socket_links`
/// neighbours, and each further hop multiplies the sockets within reach by as many.
fn further_hops(profile: &Profile, from: u32, to: u32) -> Nanos {
    let hops = ((from ^ to) - 1).checked_ilog(profile.socket_links).unwrap_or(0);
    profile.hop_latency * hops.into()
}

fn mean(times: impl Iterator<Item = Nanos>) -> Option<Nanos> {
    let (sum, count) = times.fold((0, 0), |(sum, count), time| (sum + time.0, count + 1));
    sum.checked_div(count).map(Nanos)
}

impl Topology {
    pub fn new(profile: &Profile) -> Self {
        let (chiplets, per_socket) = (profile.chiplets(), profile.chiplets_per_socket());
        let transfer = |from: u32, to: u32| match (from / per_socket, to / per_socket) {
            _ if from == to => profile.line_transfer,
            (from, to) if from == to => profile.chiplet_line_transfer,
            (from, to) => profile.remote_line_transfer + further_hops(profile, from, to),
        };
        let dram = |socket| match socket {
            0 => profile.dram_latency,
            _ => profile.remote_dram_latency + further_hops(profile, 0, socket),
        };
        let row = |from| (0..chiplets).map(move |to| transfer(from, to));
        Self {
            transfers: (0..chiplets).flat_map(row).collect(),
            chiplets: chiplets as usize,
            far_transfer: mean(row(0).skip(1)).unwrap_or(profile.line_transfer),
            interleaved_dram: mean((0..profile.sockets).map(dram)).unwrap_or_default(),
        }
    }

    /// What it takes to bring a line that `from` last wrote to `to`.
    #[inline]
    pub fn transfer(&self, from: Place, to: Place) -> Nanos {
        if from.core == to.core {
            return Nanos::ZERO;
        }
        self.transfers[usize::from(from.chiplet) * self.chiplets + usize::from(to.chiplet)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::testing::bare_profile;

    #[test]
    fn with_three_links_four_of_seven_sockets_are_two_hops_away() {
        let topology = Topology::new(&Profile {
            sockets: 8,
            cores_per_socket: 16,
            cores_per_chiplet: 8,
            line_transfer: Nanos(20),
            chiplet_line_transfer: Nanos(100),
            remote_line_transfer: Nanos(200),
            hop_latency: Nanos(50),
            ..bare_profile()
        });
        let place = |core: u16| Place { core, chiplet: core / 8 };
        for from in [0, 37, 127] {
            let cores_at = |time| {
                let is_there = |to: &u16| topology.transfer(place(from), place(*to)) == Nanos(time);
                (0..128).filter(is_there).count()
            };
            assert_eq!([0, 20, 100, 200, 250].map(cores_at), [1, 7, 8, 3 * 16, 4 * 16]);
        }
    }
}
