//! All of the cases' SQL. The public modules hold the bodies of the operations that only read.

pub mod cases;
pub(crate) mod life;
pub(crate) mod mail;
pub mod service_levels;
pub mod work;
