//! Repeated measurements, and how they are printed.

use std::{fmt, time::Instant};

#[derive(Default, Clone)]
pub(crate) struct Samples(pub(crate) Vec<f64>);

impl Samples {
    pub(crate) fn push(&mut self, value: f64) {
        self.0.push(value);
    }

    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent / 100).min(sorted.len() - 1)]
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }
}

/// The median, and the range in brackets.
impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, median, high] = [0, 50, 100].map(|percent| self.percentile(percent));
        let places = match median {
            100.0.. => 0,
            10.0.. => 1,
            1.0.. => 2,
            _ => 3,
        };
        write!(f, "{median:.places$} [{low:.places$} to {high:.places$}]")
    }
}

/// Two things that were measured in turns. Each turn gives a ratio, so that drift cancels.
#[derive(Default)]
pub(crate) struct Comparison([Samples; 2]);

impl Comparison {
    pub(crate) fn push(&mut self, first: f64, second: f64) {
        self.0[0].push(first);
        self.0[1].push(second);
    }

    pub(crate) fn print(&self, what: &str, [first_name, second_name]: [&str; 2]) {
        let [first, second] = &self.0;
        let ratios = Samples(first.0.iter().zip(&second.0).map(|(a, b)| a / b).collect());
        println!("{what}: {first_name} {first}, {second_name} {second}, ratio {ratios}");
    }
}

pub(crate) fn millis_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}
