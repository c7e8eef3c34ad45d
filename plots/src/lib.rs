//! Internal to pgsim: results as PNG, SVG and HTML.
//!
//! `chart` turns stored results and a plot's specification into numbers, labels and styles; `draw`
//! lays those out as SVG; `png` and `report` package that.

mod chart;
mod draw;
mod font;
mod png;
mod report;
mod scale;
mod style;

use pgsim_experiments::plot::Plot;
use pgsim_experiments::{Answer, Folder, Results};
use rayon::prelude::*;

pub use png::parse_svg;

/// Everything that is drawn from one set of results.
#[derive(Debug)]
pub struct Drawings {
    /// The name and contents of each file: every plot as SVG and PNG, then the report.
    pub files: Vec<(String, Vec<u8>)>,
    /// Why a plot could not be drawn, for each that could not, and what the PNGs cannot show.
    pub problems: Vec<String>,
    /// What the report begins with.
    pub answer: Answer,
}

impl Drawings {
    pub fn write(&self, folder: &Folder) -> std::io::Result<()> {
        self.files.iter().try_for_each(|(name, contents)| folder.write(name, contents))
    }
}

pub fn draw(results: &Results) -> Drawings {
    let (mut files, mut figures, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    let draw = |plot: &Plot| {
        let chart = chart::build(results, plot)?;
        let svg = draw::svg(&chart);
        Ok((png::rasterise(&svg)?, report::Figure { title: chart.title, svg }))
    };
    let (drawn, answer): (Vec<Result<_, String>>, _) =
        rayon::join(|| results.plots.par_iter().map(draw).collect(), || results.answer());
    for (plot, drawn) in results.plots.iter().zip(drawn) {
        match drawn {
            Ok((png, figure)) => {
                files.push((format!("{}.svg", plot.name), figure.svg.clone().into_bytes()));
                files.push((format!("{}.png", plot.name), png));
                figures.push(figure);
            }
            Err(why) => problems.push(format!("the plot \"{}\" was not drawn: {why}", plot.name)),
        }
    }
    let missing = figures.iter().find_map(|figure| font::first_missing(&figure.svg));
    problems.extend(missing.map(|character| {
        format!(
            "the PNG files have boxes for characters that pgsim's font lacks, such as \"{character}\"; the SVG files and the report show them"
        )
    }));
    files.push((
        Folder::REPORT.to_owned(),
        report::html(results, &answer, &figures, &problems).into_bytes(),
    ));
    Drawings { files, problems, answer }
}
