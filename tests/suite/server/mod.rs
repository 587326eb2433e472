//! The server, through plain HTTP.

mod access;
mod claims;
mod durability;
pub(crate) mod events;
mod input;
mod leases;
mod lifecycle;
mod limits;
mod listing;
mod openapi;
mod people;
mod repeats;
mod startup;
