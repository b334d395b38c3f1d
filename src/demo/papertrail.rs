//! Events as Papertrail archives, among the chatter of a real machine.

use std::io;
use std::path::Path;

use rayon::prelude::*;

use super::{DemoSize, gzip, message};
use crate::record::Span;
use crate::render::logs::Replayed;
use crate::render::words;
use crate::replay::Note;
use crate::stats::Random;

pub(super) fn write(folder: &Path, pools: &[Replayed<'_>], size: &DemoSize) -> io::Result<()> {
    let mut notes: Vec<(&Replayed<'_>, Note)> = pools
        .iter()
        .flat_map(|pool| pool.notes(true).into_iter().map(move |note| (pool, note)))
        .collect();
    notes.sort_by_key(|(_, note)| note.at);
    // Busy accounts get hourly archives, and quiet ones daily.
    let (period, name_length) = if size.archives_only {
        (Span::HOUR, 13)
    } else {
        (Span::DAY, 10)
    };
    notes
        .par_chunk_by(|(_, a), (_, b)| a.at.floor(period) == b.at.floor(period))
        .try_for_each(|notes| {
            let first = notes[0].1.at;
            let day = folder.join(format!("dt={}", first.date()));
            std::fs::create_dir_all(&day)?;
            let mut random = Random::new(first.0 as u64);
            gzip(
                &day.join(format!(
                    "{}.tsv.gz",
                    words::time(first)[..name_length].replace(' ', "-")
                )),
                |out| {
                    for (place, &(pool, note)) in notes.iter().enumerate() {
                        let (at, host) = (words::time(note.at), note.instance);
                        let source = format!(
                            "{at}\t{at}\t{}\thost-{host}\t192.0.2.{}\tUser\tNotice",
                            5_000_000_000 + u64::from(host),
                            host % 250
                        );
                        let lines = (0..size.chatter).map(|_| chatter(&mut random)).chain([(
                            pool.software.name().unwrap_or("worker"),
                            message(pool, note),
                        )]);
                        for (line, (program, text)) in lines.enumerate() {
                            writeln!(
                                out,
                                "{}\t{source}\t{program}\t{text}",
                                note.at.0 as usize * 1_000_000 + place * 128 + line
                            )?;
                        }
                    }
                    Ok(())
                },
            )
        })
}

fn chatter(random: &mut Random) -> (&'static str, String) {
    let (id, number) = (random.next(), random.below(100_000));
    match random.below(5) {
        0 => (
            "kernel",
            format!("[{number}.041] eth0: renamed from veth{:07x}", id >> 36),
        ),
        1 => (
            "sshd",
            format!(
                "Connection closed by 192.0.2.{} port {number} [preauth]",
                number % 250
            ),
        ),
        2 => (
            "containerd",
            format!(
                "level=info msg=\"shim disconnected\" id={id:016x}{:016x} namespace=moby",
                random.next()
            ),
        ),
        3 => (
            "start-worker",
            format!(
                "Reclaiming task task-{id:016x}, which is held for another {} s",
                number % 1200
            ),
        ),
        _ => (
            "start-worker",
            format!(
                "{{\"type\":\"artifact \
                 uploaded\",\"name\":\"public/test_info/{:x}.json\",\"bytes\":{number}}}",
                id >> 32
            ),
        ),
    }
}
