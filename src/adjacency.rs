//! Lists by node, stored end to end.

pub struct Adjacency<T = u32> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Adjacency<T> {
    /// `filed` gives each item with the node to file it under.
    pub fn new(nodes: usize, filed: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0_u32; nodes + 2];
        filed.clone().for_each(|(node, _)| starts[node + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = vec![T::default(); starts[nodes + 1] as usize];
        filed.for_each(|(node, item)| {
            items[starts[node + 1] as usize] = item;
            starts[node + 1] += 1;
        });
        Self { starts, items }
    }

    pub fn of(&self, node: usize) -> &[T] {
        &self.items[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 2
    }
}
