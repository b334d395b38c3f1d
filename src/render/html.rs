//! Blocks as one HTML file, with no scripts and nothing to fetch.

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
            "<pre title=\"Click to select it all\">{}\n</pre>\n",
            text.lines().map(escape).collect::<Vec<_>>().join("\n")
        ),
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
