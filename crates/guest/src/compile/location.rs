use std::fmt;

/// A place in a source file. Lines and columns count from one.
#[derive(Debug)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Location {
    /// The place that lies `offset` bytes into `text`.
    pub fn at(file: &str, text: &str, offset: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let line = before.split('\n').count() as u32;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() as u32 + 1;
        Self { file: file.to_owned(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A line and a column, both counted from zero.
pub type Position = (u32, u32);

/// Positions in generated code, in order, each with the position in the source that it came from.
pub struct PositionMap(pub Vec<(Position, Position)>);

impl PositionMap {
    /// The source of the nearest mapped position: before this one on its line, else after it there, else above it.
    pub fn find(&self, line: u32, column: u32) -> Option<Position> {
        let next = self.0.partition_point(|(generated, _)| *generated <= (line, column));
        let before = self.0[..next].last();
        let on_line = [before, self.0.get(next)].into_iter().flatten().find(|(generated, _)| generated.0 == line);
        on_line.or(before).map(|(_, source)| *source)
    }
}
