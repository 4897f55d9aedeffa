//! When schedules fall due, and how working time passes. It does no I/O: the zone data is compiled in, so that all nodes agree.

mod check;
mod cron;
mod dates;
mod timetable;
mod words;
mod working;
mod zone;

pub use timetable::{Due, Timetable};
pub use working::Calendar;
pub use zone::Zone;
