//! Sets of the 64 slots that a processor's keys are hashed to.

use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

/// One bit for each slot, as the database keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Slots(pub i64);

impl Slots {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(-1);

    pub fn only(slot: i16) -> Self {
        Self(1 << (slot & 63))
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The partitions that have any of these slots.
    pub fn whole_partitions(self, count: u32) -> Vec<Self> {
        Self::ALL.partitions(count).into_iter().filter(|partition| partition.meets(self)).collect()
    }

    /// The number of the lowest slot.
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize % 64
    }

    pub fn lowest(self) -> Self {
        Self(self.0 & self.0.wrapping_neg())
    }

    /// These slots, grouped by partition. Slot `s` is in partition `s % count`.
    pub fn partitions(self, count: u32) -> Vec<Self> {
        let partition =
            |first: i16| (first..64).step_by(count as usize).map(Self::only).collect::<Self>() & self;
        (0..count as i16).map(partition).filter(|slots| !slots.is_empty()).collect()
    }
}

impl BitAnd for Slots {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Slots {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Self> for Slots {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}
