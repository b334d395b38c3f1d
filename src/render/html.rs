//! Blocks as one HTML file, with no scripts and nothing to fetch.

use similar::ChangeTag;

use super::{Block, Table, visible};

pub(crate) fn render(title: &str, blocks: &[Block]) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" \
         content=\"width=device-width, initial-scale=1\">\n<meta \
         http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src \
         'unsafe-inline'; img-src data:\">\n<link rel=\"icon\" \
         href=\"data:,\">\n<title>{}</title>\n<style>\n{}</style>\n<main>\n{}</main>\n</html>\n",
        escape(title),
        include_str!("report.css"),
        draw_all(blocks)
    )
}

pub(super) fn escape(text: &str) -> String {
    visible(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn draw_all(blocks: &[Block]) -> String {
    blocks.iter().map(draw).collect()
}

fn draw(block: &Block) -> String {
    match block {
        Block::Heading(level, text) => format!("<h{level}>{}</h{level}>\n", escape(text)),
        Block::Lead(text) => format!("<p class=\"lead\">{}</p>\n", escape(text)),
        Block::Text(text) => format!("<p>{}</p>\n", escape(text)),
        Block::Aside(text) => format!("<p class=\"aside\">{}</p>\n", escape(text)),
        Block::Warning(text) => format!("<p class=\"warning\">{}</p>\n", escape(text)),
        Block::Bullets(items) if items.is_empty() => String::new(),
        Block::Bullets(items) => {
            format!(
                "<ul>{}</ul>\n",
                items
                    .iter()
                    .map(|item| format!("<li>{}", escape(item)))
                    .collect::<String>()
            )
        }
        Block::Table(table) => draw_table(table),
        Block::Code { text, .. } => format!(
            "<pre tabindex=\"0\">{}\n</pre>\n",
            text.lines().map(escape).collect::<Vec<_>>().join("\n")
        ),
        Block::Edit { language, lines } => draw_edit(language, lines),
        Block::Choices {
            name,
            legend,
            panels,
            first_seen,
        } => draw_choices(&escape(name), legend, panels, *first_seen),
        Block::Bar(_) => String::new(),
        Block::Figure(markup) => format!("{markup}\n"),
        // The anchor is inside, as browsers unfold a section to reach a target within it.
        Block::Section {
            level,
            title,
            anchor,
            open,
            blocks,
        } => format!(
            "<details class=\"level-{level}\"{}><summary><h{level}>{}</h{level}></summary><div \
             id=\"{}\">\n{}</div></details>\n",
            if *open { " open" } else { "" },
            escape(title),
            escape(anchor),
            draw_all(blocks)
        ),
    }
}

/// New lines are fields, which a keyboard can reach and copy from. None holds its indent, as that is
/// the file's own, and so each line of YAML has a field to itself.
fn draw_edit(language: &str, lines: &[(ChangeTag, String)]) -> String {
    let share_field = |a: &(ChangeTag, String), b: &(ChangeTag, String)| {
        // A table of TOML goes elsewhere than the keys above it, or it would take in those below.
        let is_one_piece = !a.1.is_empty() && !b.1.is_empty() && !b.1.trim_start().starts_with('[');
        a.0 == ChangeTag::Insert
            && b.0 == a.0
            && is_one_piece
            && !["yaml", "json"].contains(&language)
    };
    let row = |run: &[(ChangeTag, String)]| {
        let (tag, first) = &run[0];
        let (indent, text) = first.split_at(first.len() - first.trim_start_matches(' ').len());
        let field = "readonly aria-label=\"To copy\"";
        let content = match (tag, run.len()) {
            _ if text.is_empty() => String::new(),
            (ChangeTag::Equal, _) => escape(text),
            (ChangeTag::Delete, _) => format!("<del>{}</del>", escape(text)),
            (ChangeTag::Insert, 1) => format!(
                "<input {field} size=\"{}\" value=\"{}\">",
                text.chars().count().max(1),
                escape(text)
            ),
            (ChangeTag::Insert, rows) => {
                let bare =
                    |(_, line): &(_, String)| escape(line.strip_prefix(indent).unwrap_or(line));
                format!(
                    "<textarea {field} wrap=\"off\" rows=\"{rows}\">\n{}</textarea>",
                    Vec::from_iter(run.iter().map(bare)).join("\n")
                )
            }
        };
        format!("<div><span>{tag} {indent}</span>{content}</div>")
    };
    let rows: String = lines.chunk_by(share_field).map(row).collect();
    format!("<div class=\"edit\">{rows}</div>\n")
}

/// Radio buttons, so that arrow keys move between the panels and no script is needed.
fn draw_choices(
    name: &str,
    legend: &str,
    panels: &[(String, Vec<Block>)],
    first_seen: usize,
) -> String {
    let panel = |(place, (label, blocks)): (usize, &(String, Vec<Block>))| {
        format!(
            "<input type=\"radio\" name=\"{name}\" id=\"{name}-{place}\"{}><label \
             for=\"{name}-{place}\">{}</label><div class=\"panel\">\n{}</div>\n",
            if place == first_seen { " checked" } else { "" },
            escape(label),
            draw_all(blocks)
        )
    };
    format!(
        "<fieldset class=\"choices\"><legend>{}</legend>\n{}</fieldset>\n",
        escape(legend),
        panels.iter().enumerate().map(panel).collect::<String>()
    )
}

/// Each cell carries its column's title, so that on a phone a wide table's rows can become cards.
fn draw_table(table: &Table) -> String {
    let class = |place: usize| {
        if table.columns[place].numeric {
            " class=\"n\""
        } else {
            ""
        }
    };
    let wide = table.columns.len() > 4
        || table.columns.len() > 2 && table.rows.iter().flatten().any(|cell| cell.len() > 60);
    let mut html = format!(
        "<div class=\"table{}\"><table><thead><tr>",
        if wide { " wide" } else { "" }
    );
    html.extend(
        table
            .columns
            .iter()
            .enumerate()
            .map(|(place, column)| format!("<th{}>{}", class(place), escape(&column.title))),
    );
    html += "<tbody>\n";
    for (number, row) in table.rows.iter().enumerate() {
        html += if table.marked == Some(number) {
            "<tr class=\"marked\">"
        } else {
            "<tr>"
        };
        for (place, cell) in row.iter().enumerate() {
            let label = if wide {
                format!(" data-l=\"{}\"", escape(&table.columns[place].title))
            } else {
                String::new()
            };
            let link = table
                .anchors
                .get(number)
                .filter(|anchor| place == 0 && !anchor.is_empty());
            let content = link.map_or_else(
                || escape(cell),
                |anchor| format!("<a href=\"#{}\">{}</a>", escape(anchor), escape(cell)),
            );
            html += &format!("<td{}{label}>{content}</td>", class(place));
        }
        html += "\n";
    }
    html + "</table></div>\n"
}
