//! Several servers on one PostgreSQL cluster, which each test starts for itself.

mod chaos;
mod cluster;
mod outages;
mod races;
mod replicas;
mod startup;
