//! Go gives a benchmark that passes no result, only a line of measurements.

#[derive(Default)]
pub struct Benchmarks {
    /// Go prints the name first, and what the benchmark prints may come before the figures.
    named: Option<String>,
    /// Those that have figures and no result, as printed.
    measured: Vec<String>,
}

impl Benchmarks {
    /// Reads `BenchmarkSort-8 \t 200 \t 75.0 ns/op`, whole or in parts.
    pub fn line(&mut self, line: &str) {
        let named = named(line);
        if let Some((name, _)) = named {
            self.named = Some(name.into());
        }
        if let Some(name) = self.named.take_if(|_| are_figures(named.map_or(line, |(_, rest)| rest))) {
            self.measured.push(name);
        }
    }

    /// The test has a result of its own.
    pub fn forget(&mut self, test: &str) {
        self.measured.retain(|name| name != test && without_processors(name) != test);
    }

    /// Takes the names of those that passed.
    pub fn passed(&mut self) -> Vec<String> {
        self.measured.drain(..).map(|name| without_processors(&name).into()).collect()
    }
}

/// Whether the line is a whole measurement.
pub fn is_measurement(line: &str) -> bool {
    named(line).is_some_and(|(_, rest)| are_figures(rest))
}

fn named(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.starts_with("Benchmark").then(|| line.split_once('\t'))??;
    Some((name.trim_end(), rest)).filter(|(name, _)| !name.contains(' '))
}

fn are_figures(text: &str) -> bool {
    text.split_once('\t').is_some_and(|(runs, figure)| {
        runs.trim().parse::<u64>().is_ok()
            && figure.trim_start().starts_with(|first: char| first.is_ascii_digit())
    })
}

fn without_processors(name: &str) -> &str {
    name.rsplit_once('-').filter(|(_, count)| count.parse::<u32>().is_ok()).map_or(name, |(name, _)| name)
}
