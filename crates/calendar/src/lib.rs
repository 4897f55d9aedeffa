//! When schedules fall due. It does no I/O: the zone data is compiled in, so that all nodes agree.

mod check;
mod cron;
mod dates;
mod timetable;
mod words;
mod zone;

pub use timetable::{Due, Timetable};
pub use zone::Zone;
