//! The page's files, which are built into the program.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::catalogue::Catalogue;

macro_rules! modules {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("page/", $name))),)*] };
}

/// `types.js` is not among them: it has only comments.
const MODULES: &[(&str, &str)] = modules![
    "backends.js",
    "charts.js",
    "colours.js",
    "controls.js",
    "cursor.js",
    "dom.js",
    "editor.js",
    "export.js",
    "format.js",
    "graph.js",
    "heap.js",
    "lesson.js",
    "lock.js",
    "main.js",
    "results.js",
    "source.js",
    "state.js",
    "views.js",
    "window.js",
];
const STYLE: &str = concat!(include_str!("page/lab.css"), include_str!("page/views.css"));
/// In the head of each page that we write.
pub const GENERATOR: &str = "<meta name=\"generator\" content=\"pgsim lab\">";

/// The content type and text of the file at this path of a URL.
pub fn asset(path: &str) -> Option<(&'static str, String)> {
    let name = path.strip_prefix('/')?;
    if name == "lab.css" {
        return Some(("text/css; charset=utf-8", STYLE.to_owned()));
    }
    let (_, text) = MODULES.iter().find(|(own, _)| *own == name)?;
    Some(("text/javascript; charset=utf-8", (*text).to_owned()))
}

pub fn document(title: &str, head: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n{GENERATOR}\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<link rel=\"icon\" href=\"data:,\">\n\
         <link rel=\"stylesheet\" href=\"lab.css\">\n{head}\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )
}

fn lab(catalogue: &Catalogue, scripts: &str) -> String {
    // With no "<" in it, no text can end its element.
    let data = json!(catalogue).to_string().replace('<', "\\u003c");
    let head =
        format!("<script type=\"application/json\" id=\"catalogue\">{data}</script>\n{scripts}");
    document("pgsim lab", &head, "<noscript>The lab needs JavaScript.</noscript>")
}

pub fn live(catalogue: &Catalogue) -> String {
    lab(catalogue, "<script type=\"module\" src=\"main.js\"></script>")
}

/// Browsers load no module from a `file:` URL, so each is put in an import map as a `data:` URL.
pub fn recorded(catalogue: &Catalogue) -> String {
    let entry = |(name, text): &(&str, &str)| {
        let code = BASE64_STANDARD.encode(text.replace(" from \"./", " from \"lab/"));
        (format!("lab/{name}"), format!("data:text/javascript;base64,{code}").into())
    };
    let map = json!({"imports": MODULES.iter().map(entry).collect::<Map<String, Value>>()});
    let start = "<script type=\"module\">import \"lab/main.js\";</script>";
    lab(catalogue, &format!("<script type=\"importmap\">{map}</script>\n{start}"))
}
