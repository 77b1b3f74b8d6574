//! What the views for people are made of: rows under titles, which can be cut to fit.

use crate::words::count;

#[derive(Clone)]
pub struct OutlineSection {
    pub title: &'static str,
    /// What one row stands for, to count those left out; empty if the first row counts them all.
    pub noun: &'static str,
    pub rows: Vec<Row>,
    /// How many rows were cut.
    pub left_out: usize,
    /// Rows that follow, however short the view.
    pub pinned: Vec<Row>,
    /// How many lines it deserves in a short view.
    pub lines: usize,
    /// It picks from a list that the details hold in full.
    pub is_sample: bool,
    /// It is only good to know. Such sections alone make a report of one line.
    pub is_minor: bool,
}

/// One line: a name, a sentence and a place, each of which may be empty.
#[derive(Clone, Default)]
pub struct Row {
    /// A path, a location or a test's id. Shown as it is.
    pub name: String,
    /// Words, in which backticks mark code.
    pub says: String,
    /// A location or a command. Shown as it is.
    pub place: String,
    pub tone: Tone,
    pub children: Vec<Row>,
    /// How many children were cut.
    pub left_out: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    /// Something to act on.
    Alert,
    Aside,
}

impl OutlineSection {
    pub fn new(title: &'static str, noun: &'static str, lines: usize, rows: Vec<Row>) -> Self {
        let (is_sample, is_minor) = (false, false);
        Self { title, noun, rows, left_out: 0, pinned: Vec::new(), lines, is_sample, is_minor }
    }

    pub fn minor_if(self, is_minor: bool) -> Self {
        Self { is_minor, ..self }
    }

    /// A section that picks from a list which the details hold in full.
    pub fn sample(title: &'static str, noun: &'static str, lines: usize, rows: Vec<Row>) -> Self {
        Self { is_sample: true, ..Self::new(title, noun, lines, rows) }
    }

    /// A section that deserves as many lines as it has.
    pub fn whole(title: &'static str, rows: Vec<Row>) -> Self {
        Self::new(title, "line", usize::MAX, rows)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.pinned.is_empty()
    }

    pub fn all_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().chain(&self.pinned)
    }

    pub fn height(&self) -> usize {
        self.all_rows().map(Row::height).sum()
    }

    /// This section with its rows in `lines` lines, saying how many were left out. Each row
    /// that is kept gets its first child before any gets a second.
    pub fn shortened(&self, lines: usize) -> Self {
        let mut room = lines.max(1);
        let mut children = Vec::new();
        for row in &self.rows {
            let Some(left) = room.checked_sub(1) else { break };
            room = left;
            let first = row.children.len().min(room).min(1);
            room -= first;
            children.push(first);
        }
        for _ in 0..room {
            let open =
                (0..children.len()).filter(|&at| children[at] < self.rows[at].children.len());
            let Some(fewest) = open.min_by_key(|&at| children[at]) else { break };
            children[fewest] += 1;
        }
        let rows: Vec<Row> =
            self.rows.iter().zip(children).map(|(row, kept)| row.with_first(kept)).collect();
        Self { left_out: self.rows.len() - rows.len(), rows, pinned: self.pinned.clone(), ..*self }
    }

    /// "and 3 more gaps", if rows were cut.
    pub fn rest(&self) -> Option<String> {
        (self.left_out > 0 && !self.noun.is_empty())
            .then(|| format!("and {}", count(self.left_out, &format!("more {}", self.noun))))
    }
}

/// The sections cut to `most` lines in all, or to one line each. They give way in step with what
/// they deserve, samples at twice the pace.
pub fn fitted(whole: &[OutlineSection], most: usize) -> Vec<OutlineSection> {
    let mut lines: Vec<usize> = whole.iter().map(|it| it.lines.min(it.height())).collect();
    loop {
        let cut: Vec<_> =
            whole.iter().zip(&lines).map(|(it, lines)| it.shortened(*lines)).collect();
        let tallest = (0..whole.len()).filter(|&at| lines[at] > 1).max_by_key(|&at| {
            (lines[at] - 1) * (if whole[at].is_sample { 200 } else { 100 }) / whole[at].lines
        });
        match tallest {
            Some(at) if cut.iter().map(OutlineSection::height).sum::<usize>() > most => {
                lines[at] -= 1
            }
            _ => return cut,
        }
    }
}

impl Row {
    pub fn says(says: impl ToString) -> Self {
        Self { says: says.to_string(), ..Self::default() }
    }

    pub fn named(name: impl ToString, says: impl ToString) -> Self {
        Self { name: name.to_string(), ..Self::says(says) }
    }

    pub fn at(self, place: impl ToString) -> Self {
        Self { place: place.to_string(), ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn over(self, children: impl IntoIterator<Item = Row>) -> Self {
        Self { children: children.into_iter().collect(), ..self }
    }

    /// This row over bare names.
    pub fn listing(self, names: impl IntoIterator<Item: ToString>) -> Self {
        self.over(names.into_iter().map(|name| Self::named(name, "")))
    }

    pub fn height(&self) -> usize {
        1 + self.children.iter().map(Self::height).sum::<usize>()
    }

    /// This row with its first children, and none of theirs.
    fn with_first(&self, kept: usize) -> Self {
        Self {
            name: self.name.clone(),
            says: self.says.clone(),
            place: self.place.clone(),
            tone: self.tone,
            children: self.children[..kept].iter().map(|child| child.with_first(0)).collect(),
            left_out: self.left_out + self.children.len() - kept,
        }
    }
}
