//! The lessons on paper: a short page for each, and the teacher's plan.

use super::export::Taught;
use super::page;

/// The parts of a class that are no lesson, in minutes.
const OPENING: u32 = 5;
const CLOSING: u32 = 5;
const LINE: usize = 100;

const INTRODUCTION: &str = "Each lesson asks for a prediction, has one knob to turn, and ends with \
    the explanation. Each paragraph of an explanation rests on checks that run on the simulation.";
const TO_OPEN: &str = "Have everyone open index.html. Say what they are looking at: a simulation of \
    PostgreSQL, in which backends take locks and wait as the real ones do. The curves are results, \
    and every view is a recording of the run that the knob names. In each lesson, take a vote on \
    the prediction before anyone turns the knob.";
const TO_CLOSE: &str = "Ask each pair to name one lesson in which adding something made things \
    worse, and the queue that explains it. Remind them that the times are a model's: the shapes \
    carry over to a real server, and the figures have to be measured there.";

fn wrapped(text: &str, first: &str) -> String {
    let lines = crate::columns::wrap(text, LINE - first.len());
    format!("{first}{}\n", lines.join(&format!("\n{:1$}", "", first.len())))
}

fn numbered(items: &[String]) -> String {
    (1..).zip(items).map(|(number, item)| wrapped(item, &format!("{number}. "))).collect()
}

pub fn contents(taught: &[Taught<'_>]) -> String {
    let row = |(number, it): (u32, &Taught<'_>)| {
        let (preset, knob) = (it.preset, &it.preset.setup.x.label);
        format!("| {number} | [{}]({}.md) | {knob} |\n", preset.title, preset.name)
    };
    let rows: String = (1..).zip(taught).map(row).collect();
    format!(
        "# Lessons\n\n{}\n| | Question | Knob |\n|---|---|---|\n{rows}",
        wrapped(INTRODUCTION, "")
    )
}

pub fn markdown(Taught { preset, lesson, .. }: &Taught<'_>) -> String {
    let answer = format!("**{}**", lesson.choices[lesson.answer - 1]);
    let parts = [
        format!("# {}\n", preset.title),
        wrapped(&preset.description, ""),
        format!("```sh\npgsim lab {}\n```\n\n## Predict\n", preset.name),
        wrapped(&lesson.predict, ""),
        numbered(&lesson.choices),
        "## Try it\n".to_owned(),
        numbered(&lesson.steps),
        "## Why\n".to_owned(),
        wrapped(&answer, ""),
    ];
    let claims = lesson.claims.iter().map(|claim| wrapped(&claim.says, ""));
    parts.into_iter().chain(claims).collect::<Vec<_>>().join("\n")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

fn list(items: &[String]) -> String {
    let items: String = items.iter().map(|item| format!("<li>{}</li>", escaped(item))).collect();
    format!("<ol>{items}</ol>\n")
}

fn section(Taught { preset, lesson, evidence }: &Taught<'_>) -> String {
    let paragraph = |lead: &str, text: &str| format!("<p><b>{lead}</b> {}</p>\n", escaped(text));
    let mut html = paragraph("Set the scene.", &preset.description);
    html += &(paragraph("Vote.", &lesson.predict) + &list(&lesson.choices));
    html += &(paragraph("Try it.", "") + &list(&lesson.steps));
    html += &paragraph("Answer.", &lesson.choices[lesson.answer - 1]);
    for (claim, evidence) in lesson.claims.iter().zip(evidence) {
        let checks: Vec<_> = evidence.iter().map(|it| escaped(&it.text)).collect();
        html += &format!("<p>{}</p>\n", escaped(&claim.says));
        html += &format!(
            "<details><summary>Checks</summary><pre>{}</pre></details>\n",
            checks.join("\n")
        );
    }
    html + &paragraph("Discuss.", &lesson.discuss[0]) + &paragraph("Answer.", &lesson.discuss[1])
}

pub fn plan(taught: &[Taught<'_>]) -> String {
    let part = |title: &str, minutes, text| (title.to_owned(), minutes, format!("<p>{text}</p>\n"));
    let lessons = (1..).zip(taught).map(|(number, it): (u32, _)| {
        let (name, title) = (escaped(&it.preset.name), escaped(&it.preset.title));
        let link = format!("<a href=\"index.html#open={name}\">{number}. {title}</a>");
        (link, it.lesson.minutes, section(it))
    });
    let parts = [part("Opening", OPENING, TO_OPEN)].into_iter().chain(lessons);
    let (mut rows, mut sections, mut clock) = (String::new(), String::new(), 0_u32);
    for (heading, minutes, html) in parts.chain([part("Closing", CLOSING, TO_CLOSE)]) {
        let start = format!("{}:{:02}", clock / 60, clock % 60);
        rows += &format!("<tr><td>{start}</td><td>{minutes} min</td><td>{heading}</td></tr>\n");
        sections += &format!("<h2>{heading}</h2>\n{html}");
        clock = clock.saturating_add(minutes);
    }
    let title = format!("A {clock}-minute class on contention");
    let body = format!(
        "<main class=\"paper\">\n<h1>{title}</h1>\n<p>{INTRODUCTION}</p>\n<table>\n{rows}</table>\n{sections}</main>"
    );
    page::document(&title, "", &body)
}
